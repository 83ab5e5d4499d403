import { sumOf } from '../../model/collections.js';
import type { Budget } from '../offerings/budget.js';
import type { OfferingIndex } from '../offerings/offering-index.js';
import type { Option } from '../offerings/option.js';
import { shortlistOf } from '../offerings/shortlist.js';
import { pack } from '../packing/pack.js';
import type { Bin, Effort, Pattern } from '../packing/problem.js';
import { countNewKinds, limitVariety, reduceVariety } from '../packing/variety.js';
import { batchOptionsOf, PackingJob, type Purchase, type SlottedOrder } from './packing-job.js';

/** How hard each further attempt leans towards nodes that use little of a scarce limit, in plan costs. */
const PRESSURES = [0.5, 4, 4];

interface Attempt {
  readonly purchases: Purchase[];
  readonly unitsLeft: number;
}

/** The cheapest nodes for these orders that the budget allows. What it does not allow is left out. */
export function purchase(
  orders: readonly SlottedOrder[],
  offeringIndex: OfferingIndex,
  budget: Budget,
  effort: Effort,
): Purchase[] {
  let best = buy(orders, offeringIndex, budget.copy(), effort);
  // The cheapest nodes may use up a limit that dearer ones would stay within: many small nodes, or vCPUs for memory.
  for (const pressure of PRESSURES) {
    if (best.unitsLeft === 0 || !best.purchases.some(({ option }) => budget.strain(option) > 0)) break;
    const weight = pressure * sumOf(best.purchases, ({ option }) => option.cost);
    const attempt = buy(
      orders,
      offeringIndex,
      budget.copy(),
      effort,
      (option) => option.cost + weight * budget.strain(option),
    );
    if (attempt.unitsLeft < best.unitsLeft) best = attempt;
  }
  return best.purchases;
}

/** Packs as if there were no budget, keeps the nodes that it allows, and packs the rest again without the others. */
function buy(
  orders: readonly SlottedOrder[],
  offeringIndex: OfferingIndex,
  budget: Budget,
  effort: Effort,
  price?: (option: Option) => number,
): Attempt {
  const purchases: Purchase[] = [];
  let backoff = orders;
  while (backoff.length > 0) {
    const job = new PackingJob(
      backoff,
      shortlistOf(offeringIndex, batchOptionsOf(backoff), budget, price),
      price ?? (({ cost }) => cost),
    );
    const bought: Purchase[] = [];
    for (const pattern of packWithinSlots(job, budget, effort)) {
      if (!budget.allows(job.optionOf(pattern.bin))) continue;
      budget.spend(job.optionOf(pattern.bin));
      bought.push(job.take(pattern));
    }
    if (bought.length === 0) break;
    for (const each of bought) purchases.push(each);
    if (countUnits(bought) === countUnits(backoff)) return { purchases, unitsLeft: 0 };
    const taken = new Set(bought.flatMap(({ units }) => units));
    backoff = backoff
      .map((order) => ({ ...order, units: order.units.filter((unit) => !taken.has(unit)) }))
      .filter(({ units }) => units.length > 0);
  }
  return { purchases, unitsLeft: countUnits(backoff) };
}

function packWithinSlots(job: PackingJob, budget: Budget, effort: Effort): Pattern[] {
  const newKinds = new Set(job.problem.bins.filter((bin) => budget.takesSlot(job.optionOf(bin))));
  const isNew = (bin: Bin): boolean => newKinds.has(bin);
  const patterns = reduceVariety(job.problem, pack(job.problem, effort), isNew);
  if (countNewKinds(patterns, isNew) <= budget.freeSlots) return patterns;
  const narrower = limitVariety(job.problem, budget.freeSlots, isNew);
  return reduceVariety(narrower, pack(narrower, effort), isNew);
}

function countUnits(holders: readonly { readonly units: readonly unknown[] }[]): number {
  return sumOf(holders, ({ units }) => units.length);
}
