import { cheapestNode, Load } from './load.js';
import { type Bin, type Effort, type Item, type Pattern, type Problem, withStock } from './problem.js';

/**
 * First fit, largest item first, each node growing while any bin would hold it. This gives few nodes,
 * which can be the cheapest plan for a small batch. Gives up when the effort is spent.
 */
export function packFirstFit(problem: Problem, effort: Effort): Pattern[] | undefined {
  const staticCapacity = [...problem.staticCapacity];
  const patterns: Pattern[] = [];
  for (let backoff = problem; backoff.items.length > 0; backoff = withStock(backoff, staticCapacity)) {
    effort.steps -= backoff.items.length * backoff.bins.length;
    if (effort.steps <= 0) return undefined;
    const pattern = cheapestNode(backoff.bins, [grow(backoff.items, backoff.bins, staticCapacity)], Infinity);
    if (!pattern) return undefined;
    patterns.push(pattern);
  }
  return patterns;
}

function grow(items: readonly Item[], bins: readonly Bin[], staticCapacity: number[]): Map<Item, number> {
  const contents = new Map<Item, number>();
  let loads = bins.map((bin) => ({ bin, load: new Load(bin.room) }));
  for (const item of items) {
    const spaces = loads.map(({ bin, load }) => (item.allowed[bin.id] ? load.spaceFor(item) : 0));
    const units = Math.min(staticCapacity[item.id] ?? 0, Math.max(...spaces));
    if (units === 0) continue;
    loads = loads.filter((_, at) => (spaces[at] ?? 0) >= units);
    for (const { load } of loads) load.add(item, units);
    contents.set(item, units);
    staticCapacity[item.id] = (staticCapacity[item.id] ?? 0) - units;
  }
  return contents;
}
