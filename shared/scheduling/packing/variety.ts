import { groupBy, memo, minBy, sumOf } from '../../model/collections.js';
import { packGreedily } from './greedy.js';
import { polish } from './load.js';
import {
  type Bin,
  costOf,
  demandOf,
  fits,
  type Item,
  type Pattern,
  type Problem,
  repacking,
  shareOf,
  withQuantities,
} from './problem.js';

/** What a plan may grow by, as a part of its cost, to do without one new kind of node, and in all. */
const PREMIUM_PER_KIND = 0.005;
const PREMIUM_MAX = 0.015;

/** Says which bins are new kinds of node. Each of those takes an agent pool. */
export type IsNew = (bin: Bin) => boolean;

export function countNewKinds(patterns: readonly Pattern[], isNew: IsNew): number {
  return new Set(patterns.map(({ bin }) => bin).filter(isNew)).size;
}

/** Does without the new kinds of node that save next to nothing, least used first. */
export function reduceVariety(problem: Problem, plan: Pattern[], isNew: IsNew): Pattern[] {
  const ceiling = costOf(plan) * (1 + PREMIUM_MAX);
  const kinds = [...groupBy(plan, ({ bin }) => bin)].filter(([bin]) => isNew(bin));
  let patterns = plan;
  for (const [dropped] of kinds.sort(([, a], [, b]) => costOf(a) - costOf(b))) {
    const kept = patterns.filter(({ bin }) => bin !== dropped);
    const used = new Set(kept.map(({ bin }) => bin));
    const bins = problem.bins.filter((bin) => used.has(bin) || !isNew(bin));
    const moved = patterns.filter(({ bin }) => bin === dropped);
    const remaining = repacking({ ...problem, bins }, moved);
    if (!remaining.items.every((item) => bins.some((bin) => holds(bin, item)))) continue;
    const changed = polish(bins, [...kept, ...packGreedily(remaining, { steps: 0 })]);
    if (costOf(changed) <= Math.min(ceiling, costOf(patterns) * (1 + PREMIUM_PER_KIND))) patterns = changed;
  }
  return patterns;
}

/** Cuts a problem down to the few new kinds of node that serve it best, and to the items that they hold. */
export function limitVariety(problem: Problem, newKindsMax: number, isNew: IsNew): Problem {
  const chosen = problem.bins.filter((bin) => !isNew(bin));
  const candidates = new Set(problem.bins.filter(isNew));
  const homes = new Map<Item, Bin>();
  for (const bin of chosen) rehouse(problem, homes, bin);
  for (let count = 0; count < newKindsMax; count++) {
    const best = minBy(candidates, (bin) => estimate(problem, rehouse(problem, new Map(homes), bin)));
    if (!best) break;
    candidates.delete(best);
    chosen.push(best);
    rehouse(problem, homes, best);
  }
  const quantities = problem.quantities.map(() => 0);
  for (const { id } of homes.keys()) quantities[id] = problem.quantities[id] ?? 0;
  return withQuantities({ ...problem, bins: problem.bins.filter((bin) => chosen.includes(bin)) }, quantities);
}

function holds(bin: Bin, item: Item): boolean {
  return item.allowed[bin.id] === true && fits(item.demand, bin.room);
}

/** Moves to this bin the items for which it is the cheapest so far. */
function rehouse({ items }: Problem, homes: Map<Item, Bin>, bin: Bin): Map<Item, Bin> {
  const unitCost = ({ demand, slots }: Item, { cost, room }: Bin): number =>
    cost / Math.floor(1 / Math.max(shareOf(demand, room), ...slots.map(({ count, cap }) => count / cap || 0)));
  for (const item of items) {
    const home = homes.get(item);
    if (holds(bin, item) && (!home || unitCost(item, bin) < unitCost(item, home))) homes.set(item, bin);
  }
  return homes;
}

/** Roughly what it costs to give each item its home. An item without one outweighs any price. */
function estimate({ items, bins, quantities }: Problem, homes: ReadonlyMap<Item, Bin>): number {
  const homeless = sumOf(items, (item) => (homes.has(item) ? 0 : (quantities[item.id] ?? 0)));
  const prohibitive = (bins.at(-1)?.cost ?? 0) * sumOf(quantities, (count) => count);
  const bill = sumOf(
    groupBy(homes.keys(), (item) => homes.get(item)),
    ([bin, residents]) => (bin ? bin.cost * nodesNeeded(bin, residents, quantities) : 0),
  );
  return homeless * prohibitive + bill;
}

function nodesNeeded(bin: Bin, items: readonly Item[], quantities: readonly number[]): number {
  const entries = items.map((item) => [item, quantities[item.id] ?? 0] as const);
  const bySlot = new Map<number, { nodes: number }>();
  let nodes = shareOf(demandOf(entries), bin.room);
  for (const [{ demand, slots }, units] of entries) {
    nodes = Math.max(nodes, units / Math.floor(1 / shareOf(demand, bin.room)));
    for (const { slot, count, cap } of slots) {
      const crowd = memo(bySlot, slot, () => ({ nodes: 0 }));
      crowd.nodes += (units * count) / cap || 0;
      nodes = Math.max(nodes, crowd.nodes);
    }
  }
  return Math.ceil(nodes);
}
