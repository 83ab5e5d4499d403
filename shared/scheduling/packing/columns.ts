import { minBy, sumOf } from '../../model/collections.js';
import { bucketsOf, fill } from './fill.js';
import { packGreedily } from './greedy.js';
import { Load } from './load.js';
import {
  type Bin,
  type Contents,
  costOf,
  type Effort,
  type Item,
  type Pattern,
  type Problem,
  take,
  timesAvailable,
  withQuantities,
} from './problem.js';
import { type Column, CoverProgram } from './simplex.js';

const FOCUSES = [1, 0.5, 0];
/** A new pattern must be worth this much more than it costs. */
const MIN_GAIN = 1.001;

interface PatternColumn extends Column {
  readonly pattern: Pattern;
}

interface Share {
  readonly pattern: Pattern;
  readonly nodes: number;
}

/** Enough to finish when a node holds a few large pods, which is where a quick fill misses most. */
const BRANCHES_MAX = 1500;

/**
 * Column generation with rounding: find the cheapest fractional mix of node patterns, buy its whole nodes,
 * and repeat on the rest. Returns one plan for each step, completed greedily.
 */
export function packByColumns(problem: Problem, known: readonly Pattern[], effort: Effort): Pattern[][] {
  const quantities = [...problem.quantities];
  const bought: Pattern[] = [];
  const plans: Pattern[][] = [];
  let pool = [...new Set(known)];
  let toBeat = costOf(known);
  for (let remaining = problem; remaining.items.length > 0 && effort.steps > 0; ) {
    const share: Effort = { steps: effort.steps * 0.6 };
    effort.steps -= share.steps;
    const mix = cheapestMix(remaining, pool, share);
    effort.steps += share.steps;
    if (costOf(bought) + sumOf(mix, ({ pattern, nodes }) => pattern.bin.cost * nodes) >= toBeat / MIN_GAIN) break;
    for (const { pattern, nodes } of roundDown(mix)) {
      const contents = trim(pattern.contents, quantities);
      const times = contents.size > 0 ? Math.min(nodes, timesAvailable(quantities, contents)) : 0;
      for (let time = 0; time < times; time++) bought.push({ bin: pattern.bin, contents });
      take(quantities, contents, times);
    }
    remaining = withQuantities(remaining, quantities);
    const tail = packGreedily(remaining, effort);
    plans.push([...bought, ...tail]);
    toBeat = Math.min(toBeat, costOf(bought) + costOf(tail));
    pool = [...mix.map(({ pattern }) => pattern), ...new Set(tail)];
  }
  return plans;
}

/** The whole nodes of a mix or, when it has none, the node that it comes closest to buying. */
function roundDown(mix: readonly Share[]): Share[] {
  const whole = mix
    .filter(({ nodes }) => nodes >= 1)
    .map(({ pattern, nodes }) => ({ pattern, nodes: Math.floor(nodes) }));
  const closest = minBy(mix, ({ nodes }) => -nodes);
  return whole.length > 0 || !closest ? whole : [{ pattern: closest.pattern, nodes: 1 }];
}

function cheapestMix(problem: Problem, pool: readonly Pattern[], effort: Effort): Share[] {
  const { items, bins, quantities } = problem;
  const rowOf = new Map(items.map((item, row) => [item, row]));
  const columnOf = (pattern: Pattern): PatternColumn => ({
    pattern,
    cost: pattern.bin.cost,
    rows: [...pattern.contents.keys()].map((item) => rowOf.get(item) ?? 0),
    amounts: [...pattern.contents.values()],
  });
  const program = new CoverProgram(
    items.map(({ id }) => quantities[id] ?? 0),
    items.flatMap((item) => alone(problem, item) ?? []).map(columnOf),
  );
  for (const { bin, contents } of pool) program.add(columnOf({ bin, contents: trim(contents, quantities) }));

  const buckets = bucketsOf(problem);
  const values = quantities.map(() => 0);
  // Bins that gave nothing sit out until the others run dry.
  let promising = bins;
  for (let round = 0, barren = 0; barren <= FOCUSES.length && effort.steps > 0; round++) {
    program.solve(effort);
    for (const [row, { id }] of items.entries()) values[id] = program.prices[row] ?? 0;
    const options = { quantities, values, focus: FOCUSES[round % FOCUSES.length] ?? 1, effort };
    const searching = barren === FOCUSES.length;
    const gainful = promising
      .flatMap((bin) =>
        searching
          ? (searchPattern(problem, bin, values, bin.cost * MIN_GAIN, effort) ?? [])
          : fill(bin, buckets, options),
      )
      .filter(({ bin, contents }) => sumOf(contents, ([{ id }, n]) => n * (values[id] ?? 0)) > bin.cost * MIN_GAIN);
    for (const pattern of gainful) program.add(columnOf(pattern));
    barren = gainful.length > 0 ? 0 : barren + Number(promising === bins);
    promising = gainful.length > 0 ? gainful.map(({ bin }) => bin) : bins;
  }
  return program.mix().map(({ column, level }) => ({ pattern: column.pattern, nodes: level }));
}

/** The cheapest way to pack an item with no other. */
function alone({ bins, quantities }: Problem, item: Item): Pattern | undefined {
  const choices = bins
    .filter(({ id }) => item.allowed[id])
    .map((bin) => ({ bin, units: Math.min(new Load(bin.room).spaceFor(item), quantities[item.id] ?? 0) }));
  const best = minBy(choices, ({ bin, units }) => bin.cost / units);
  return best && { bin: best.bin, contents: new Map([[item, best.units]]) };
}

function trim(contents: Contents, quantities: readonly number[]): Contents {
  const trimmed = new Map<Item, number>();
  for (const [item, count] of contents) {
    const units = Math.min(count, quantities[item.id] ?? 0);
    if (units > 0) trimmed.set(item, units);
  }
  return trimmed;
}

/** Branch and bound for a node worth more than `toBeat`. Items with slots are left to the quick fill. */
function searchPattern(
  { items, quantities }: Problem,
  bin: Bin,
  values: readonly number[],
  toBeat: number,
  effort: Effort,
): Pattern | undefined {
  const worthOf = ({ id }: Item): number => values[id] ?? 0;
  const candidates = items
    .filter((item) => item.allowed[bin.id] && item.slots.length === 0 && worthOf(item) > 0)
    .sort((a, b) => worthOf(b) - worthOf(a));
  // From each candidate on, the most value that one unit of each resource can bring.
  const yields: number[][] = [];
  for (const item of candidates.toReversed()) {
    yields.unshift(item.demand.map((amount, d) => Math.max(worthOf(item) / amount, yields[0]?.[d] ?? 0)));
  }
  const counts = candidates.map(() => 0);
  let best: { worth: number; counts?: number[] } = { worth: toBeat };
  let branches = 0;

  const branch = (at: number, room: readonly number[], worth: number): void => {
    if (worth > best.worth) best = { worth, counts: [...counts] };
    const item = candidates[at];
    if (!item || ++branches > BRANCHES_MAX) return;
    if (room.some((left, d) => worth + left * (yields[at]?.[d] ?? 0) <= best.worth)) return;
    const space = item.demand.reduce(
      (most, amount, d) => (amount > 0 ? Math.min(most, Math.floor((room[d] ?? 0) / amount)) : most),
      quantities[item.id] ?? 0,
    );
    for (let count = space; count >= 0 && branches <= BRANCHES_MAX; count--) {
      counts[at] = count;
      const roomLeft = count === 0 ? room : room.map((left, d) => left - count * (item.demand[d] ?? 0));
      branch(at + 1, roomLeft, worth + count * worthOf(item));
    }
    counts[at] = 0;
  };
  branch(0, bin.room, 0);
  effort.steps -= branches + candidates.length;

  const found = best.counts;
  const entries = candidates.map((item, at) => [item, found?.[at] ?? 0] as const);
  return found && { bin, contents: new Map(entries.filter(([, count]) => count > 0)) };
}
