import { minBy } from '../../model/collections.js';
import { appraise } from './appraisal.js';
import { packByColumns } from './columns.js';
import { packGreedily } from './greedy.js';
import { cheapestNode, Load, polish } from './load.js';
import { type Bin, costOf, type Effort, type Item, type Pattern, type Problem, withQuantities } from './problem.js';

/** The simplex method's work grows with the cube of this. */
const COLUMN_ITEMS_MAX = 300;
/** A plan this close to the ideal is not worth improving. */
const GOOD_ENOUGH = 1.01;
const FIRST_FIT_STEPS = 200_000;

/** The cheapest of several plans. The greedy one is always made; the others take effort. */
export function pack(problem: Problem, effort: Effort): Pattern[] {
  const greedy = polish(problem.bins, packGreedily(problem, { steps: 0 }));
  if (effort.steps <= 0 || costOf(greedy) <= appraise(problem).idealCost * GOOD_ENOUGH) return greedy;
  const firstFit = packFirstFit(problem, { steps: FIRST_FIT_STEPS });
  const rounded = problem.items.length <= COLUMN_ITEMS_MAX ? packByColumns(problem, greedy, effort) : [];
  const others = (firstFit ? [firstFit, ...rounded] : rounded).map((plan) => polish(problem.bins, plan));
  return minBy([greedy, ...others], costOf) ?? greedy;
}

/**
 * First fit, largest item first, each node growing while any bin would hold it. This gives few nodes,
 * which can be the cheapest plan for a small batch. Gives up when the effort is spent.
 */
function packFirstFit(problem: Problem, effort: Effort): Pattern[] | undefined {
  const quantities = [...problem.quantities];
  const patterns: Pattern[] = [];
  for (let remaining = problem; remaining.items.length > 0; remaining = withQuantities(remaining, quantities)) {
    effort.steps -= remaining.items.length * remaining.bins.length;
    if (effort.steps <= 0) return undefined;
    const pattern = cheapestNode(remaining.bins, [grow(remaining.items, remaining.bins, quantities)], Infinity);
    if (!pattern) return undefined;
    patterns.push(pattern);
  }
  return patterns;
}

function grow(items: readonly Item[], bins: readonly Bin[], quantities: number[]): Map<Item, number> {
  const contents = new Map<Item, number>();
  let loads = bins.map((bin) => ({ bin, load: new Load(bin.room) }));
  for (const item of items) {
    const spaces = loads.map(({ bin, load }) => (item.allowed[bin.id] ? load.spaceFor(item) : 0));
    const units = Math.min(quantities[item.id] ?? 0, Math.max(...spaces));
    if (units === 0) continue;
    loads = loads.filter((_, at) => (spaces[at] ?? 0) >= units);
    for (const { load } of loads) load.add(item, units);
    contents.set(item, units);
    quantities[item.id] = (quantities[item.id] ?? 0) - units;
  }
  return contents;
}
