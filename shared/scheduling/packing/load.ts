import { memo } from '../../model/collections.js';
import { type Bin, type Contents, demandOf, fits, type Item, type Pattern, type Vector } from './problem.js';

/** A plan's waste gathers in its last nodes, so only these are tried in pairs. */
const MERGE_WINDOW = 12;

/** A node being filled. */
export class Load {
  readonly room: number[];
  readonly contents = new Map<Item, number>();
  private readonly slots = new Map<number, { count: number; cap: number }>();

  constructor(room: Vector) {
    this.room = [...room];
  }

  /** How many more units fit. */
  spaceFor({ demand, slots }: Item): number {
    let space = Infinity;
    for (let d = 0; d < demand.length; d++) {
      const amount = demand[d] ?? 0;
      if (amount > 0) space = Math.min(space, (this.room[d] ?? 0) / amount);
    }
    if (space < 1) return 0;
    for (const { slot, count, cap } of slots) {
      const used = this.slots.get(slot);
      const left = used ? Math.min(cap, used.cap) - used.count : cap;
      if (left < count) return 0;
      if (count > 0) space = Math.min(space, left / count);
    }
    return Math.floor(space);
  }

  add(item: Item, units: number): void {
    for (let d = 0; d < item.demand.length; d++) this.room[d] = (this.room[d] ?? 0) - units * (item.demand[d] ?? 0);
    for (const { slot, count, cap } of item.slots) {
      const used = this.slots.get(slot);
      this.slots.set(slot, { count: (used?.count ?? 0) + units * count, cap: Math.min(used?.cap ?? cap, cap) });
    }
    this.contents.set(item, (this.contents.get(item) ?? 0) + units);
  }
}

/** The cheapest single node, under a price, that holds all these contents. */
export function cheapestNode(bins: readonly Bin[], parts: readonly Contents[], below: number): Pattern | undefined {
  const entries = parts.flatMap((contents) => [...contents]);
  const demand = demandOf(entries);
  for (const bin of bins) {
    if (bin.cost >= below) break;
    if (!fits(demand, bin.room) || !entries.every(([{ allowed }]) => allowed[bin.id])) continue;
    const load = new Load(bin.room);
    for (const [item, units] of entries) {
      if (load.spaceFor(item) < units) return undefined;
      load.add(item, units);
    }
    return { bin, contents: load.contents };
  }
  return undefined;
}

/** Moves each node to the cheapest bin that holds it, then joins pairs that one node holds for no more. */
export function polish(bins: readonly Bin[], patterns: readonly Pattern[]): Pattern[] {
  const resized = new Map<Contents, Pattern>();
  const nodes = patterns.map((pattern) =>
    memo(resized, pattern.contents, () => cheapestNode(bins, [pattern.contents], pattern.bin.cost) ?? pattern),
  );
  const merged: Pattern[] = [];
  for (const node of nodes.splice(-MERGE_WINDOW).reverse()) mergeInto(merged, node, bins);
  return [...nodes, ...merged.reverse()];
}

function mergeInto(others: Pattern[], node: Pattern, bins: readonly Bin[]): void {
  for (const [at, other] of others.entries()) {
    const joined = cheapestNode(bins, [node.contents, other.contents], node.bin.cost + other.bin.cost + 1e-9);
    if (!joined) continue;
    others.splice(at, 1);
    mergeInto(others, joined, bins);
    return;
  }
  others.push(node);
}
