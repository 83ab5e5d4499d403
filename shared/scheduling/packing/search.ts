import type { Bin, Effort, Item, Pattern, Problem } from './problem.js';

/** Enough to finish when a node holds a few large pods, which is where a quick fill misses most. */
const BRANCHES_MAX = 1500;

/** Branch and bound for a node worth more than `toBeat`. Items with slots are left to the quick fill. */
export function searchPattern(
  { items, staticCapacity }: Problem,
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
      staticCapacity[item.id] ?? 0,
    );
    for (let count = space; count >= 0 && branches <= BRANCHES_MAX; count--) {
      counts[at] = count;
      const backoff = count === 0 ? room : room.map((left, d) => left - count * (item.demand[d] ?? 0));
      branch(at + 1, backoff, worth + count * worthOf(item));
    }
    counts[at] = 0;
  };
  branch(0, bin.room, 0);
  effort.steps -= branches + candidates.length;

  const found = best.counts;
  const entries = candidates.map((item, at) => [item, found?.[at] ?? 0] as const);
  return found && { bin, contents: new Map(entries.filter(([, count]) => count > 0)) };
}
