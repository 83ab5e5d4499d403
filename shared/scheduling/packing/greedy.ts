import { sumOf } from '../../model/collections.js';
import { appraise } from './appraisal.js';
import { type Bucket, bucketsOf, type FillOptions, fill } from './fill.js';
import { cheapestNode } from './load.js';
import {
  type Bin,
  type Contents,
  contentsOf,
  costOf,
  type Effort,
  type Pattern,
  type Problem,
  take,
  timesAvailable,
  withQuantities,
} from './problem.js';

/** The part of the remaining value that is packed before prices are worked out again. */
const STRIDE = 0.25;
/** The part of it that may go to one bin which the ideal mix has no use for. */
const STRAY = 0.02;
/** Value per dollar that a node may give up before other bins are tried again. */
const TOLERANCE = 0.99;

/** Buys the node with the most value per dollar, again and again. */
export function packGreedily(problem: Problem, effort: Effort): Pattern[] {
  const quantities = [...problem.quantities];
  const patterns: Pattern[] = [];
  let buckets = bucketsOf(problem);
  let finished: Pattern[] | undefined;
  for (let remaining = problem; remaining.items.length > 0; remaining = withQuantities(remaining, quantities)) {
    // The best node per dollar can leave an awkward remainder, so one node for all the rest is tried too.
    const toBeat = finished ? costOf(finished) - costOf(patterns) : Infinity;
    const last = cheapestNode(remaining.bins, [contentsOf(remaining)], toBeat);
    if (last) finished = [...patterns, last];
    buckets = withoutPacked(buckets, quantities);
    const before = patterns.length;
    packStride(remaining, buckets, quantities, patterns, effort);
    if (patterns.length === before) throw new Error('An item of the packing problem fits no bin');
  }
  return finished && costOf(finished) <= costOf(patterns) ? finished : patterns;
}

function packStride(
  remaining: Problem,
  buckets: Bucket[],
  quantities: number[],
  patterns: Pattern[],
  effort: Effort,
): void {
  const { values, appeals, ceilings, spending, seeds } = appraise(remaining);
  const worth = (contents: Contents): number => sumOf(contents, ([{ id }, count]) => count * (values[id] ?? 0));
  const options: FillOptions = { quantities, values: appeals, focus: 1, seeds, effort };
  // A bin's ratio seldom rises as items are packed, so only the leader is filled afresh.
  const total = worth(contentsOf(remaining));
  const ratios = new Map([...ceilings].map(([bin, ceiling]) => [bin, Math.min(ceiling, total) / bin.cost]));
  const fresh = new Map<Bin, Pattern>();
  // Prices hold only while purchases keep roughly to the ideal mix.
  const allowances = new Map(remaining.bins.map((bin) => [bin, Math.max(STRAY * total, (spending.get(bin) ?? 0) / 3)]));
  let toPack = STRIDE * total;
  while (toPack > 0) {
    const bin = leader(ratios, fresh);
    // A ratio may be stale at zero, when another item stood in the way. A new stride starts them afresh.
    if (!bin) return;
    const pattern = fresh.get(bin);
    if (!pattern) {
      const filled = fill(bin, buckets, options);
      fresh.set(bin, filled);
      ratios.set(bin, worth(filled.contents) / bin.cost);
      continue;
    }
    const value = worth(pattern.contents);
    const allowance = allowances.get(bin) ?? 0;
    const times = Math.min(
      timesAvailable(quantities, pattern.contents),
      Math.ceil(Math.min(toPack, allowance) / value),
    );
    for (let time = 0; time < times; time++) patterns.push(pattern);
    take(quantities, pattern.contents, times);
    if (times * value >= allowance) return;
    allowances.set(bin, allowance - times * value);
    toPack -= times * value;
    fresh.clear();
  }
}

function leader(ratios: ReadonlyMap<Bin, number>, fresh: ReadonlyMap<Bin, Pattern>): Bin | undefined {
  let best: Bin | undefined;
  let bestRatio = 0;
  ratios.forEach((ratio, bin) => {
    if (ratio <= bestRatio * TOLERANCE) return;
    const handicapped = fresh.has(bin) ? ratio / TOLERANCE : ratio;
    if (handicapped <= bestRatio) return;
    best = bin;
    bestRatio = handicapped;
  });
  return best;
}

function withoutPacked(buckets: readonly Bucket[], quantities: readonly number[]): Bucket[] {
  return buckets
    .map(({ items, least }) => ({ least, items: items.filter(({ id }) => (quantities[id] ?? 0) > 0) }))
    .filter(({ items }) => items.length > 0);
}
