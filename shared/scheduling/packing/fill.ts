import { groupBy, memo } from '../../model/collections.js';
import { Load } from './load.js';
import { type Bin, type Effort, fits, type Item, type Pattern, type Problem, type Vector } from './problem.js';

const BUCKETS_MAX = 200;

/** Similar items. A fill weighs only the first that fits of each bucket, which bounds its work. */
export interface Bucket {
  readonly items: readonly Item[];
  /** No item here asks for less of any resource. */
  readonly least: Vector;
}

export interface FillOptions {
  readonly quantities: readonly number[];
  /** What a unit is worth, by item id. */
  readonly values: readonly number[];
  /** From 0 to 1: how far an item is judged by its scarcest resource alone, not by all it takes. */
  readonly focus: number;
  /** Lists of items to take one from before any other. */
  readonly seeds?: readonly (readonly Item[])[];
  readonly effort: Effort;
}

interface Cursor {
  readonly bucket: Bucket;
  item: Item;
  at: number;
}

export function bucketsOf({ items, quantities }: Problem): Bucket[] {
  if (items.length <= BUCKETS_MAX) return items.map((item) => ({ items: [item], least: item.demand }));
  const choices = new Map<Item['allowed'], number>();
  const fullestFirst = items.toSorted((a, b) => (quantities[b.id] ?? 0) - (quantities[a.id] ?? 0));
  for (let grain = 16; ; grain /= 2) {
    const buckets = groupBy(fullestFirst, ({ demand, allowed }) => {
      const sizes = demand.map((amount) => Math.round(Math.log2(amount) * grain));
      return `${memo(choices, allowed, () => choices.size)} ${sizes}`;
    });
    if (buckets.size <= BUCKETS_MAX || grain < 1) return [...buckets.values()].map(toBucket);
  }
}

function toBucket(items: readonly Item[]): Bucket {
  const least = items.map(({ demand }) => demand).reduce((a, b) => a.map((amount, d) => Math.min(amount, b[d] ?? 0)));
  return { items, least };
}

/** Fills one node with as much value as a quick search finds: a knapsack in several dimensions. */
export function fill(bin: Bin, buckets: readonly Bucket[], options: FillOptions): Pattern {
  const { quantities, values, focus, effort } = options;
  const load = new Load(bin.room);
  const available = (item: Item): number => {
    const quantity = quantities[item.id] ?? 0;
    const space = quantity > 0 ? load.spaceFor(item) : 0;
    return space > 0 ? Math.min(space, quantity - (load.contents.get(item) ?? 0)) : 0;
  };

  for (const candidates of options.seeds ?? []) {
    const seed = chooseSeed(candidates, bin, options, available);
    if (seed) load.add(seed, 1);
  }

  const cursors: Cursor[] = [];
  for (const bucket of buckets) {
    const item = bucket.items[0];
    if (item?.allowed[bin.id] && (bucket.items.length > 1 || (values[item.id] ?? 0) > 0))
      cursors.push({ bucket, item, at: 0 });
  }
  const advance = (cursor: Cursor): boolean => {
    const { items, least } = cursor.bucket;
    if (!fits(least, load.room)) return false;
    for (let item = items[cursor.at]; item; item = items[++cursor.at]) {
      cursor.item = item;
      if (available(item) > 0) return true;
    }
    return false;
  };
  for (let open = cursors.length; open > 0; ) {
    let best: Item | undefined;
    let bestAppeal = 0;
    let kept = 0;
    effort.steps -= open;
    for (let at = 0; at < open; at++) {
      const cursor = cursors[at];
      if (!cursor) break;
      // Quantities and slots are slower to check than room, so they are checked only for an item that could win.
      let appeal = appealOf(cursor.item, values, load.room, focus);
      if (appeal < 0 || appeal > bestAppeal) {
        if (!advance(cursor)) continue;
        appeal = appealOf(cursor.item, values, load.room, focus);
      }
      cursors[kept++] = cursor;
      if (appeal <= bestAppeal) continue;
      best = cursor.item;
      bestAppeal = appeal;
    }
    if (!best) break;
    open = kept;
    // Half at a time, so that the next choice can even out what this one leaves.
    load.add(best, Math.min(available(best), Math.ceil(load.spaceFor(best) / 2)));
  }
  return { bin, contents: load.contents };
}

function chooseSeed(
  candidates: readonly Item[],
  bin: Bin,
  { values, focus }: FillOptions,
  available: (item: Item) => number,
): Item | undefined {
  let seed: Item | undefined;
  let bestAppeal = 0;
  for (const item of candidates) {
    const appeal = item.allowed[bin.id] ? appealOf(item, values, bin.room, focus) : 0;
    if (appeal <= bestAppeal || available(item) === 0) continue;
    seed = item;
    bestAppeal = appeal;
  }
  return seed;
}

/** Value for the room taken. Negative when the item does not fit. */
function appealOf({ id, demand }: Item, values: readonly number[], room: Vector, focus: number): number {
  let sum = 0;
  let largest = 0;
  for (let d = 0; d < demand.length; d++) {
    const amount = demand[d] ?? 0;
    if (amount === 0) continue;
    const share = amount / (room[d] ?? 0);
    if (share > 1) return -1;
    sum += share;
    if (share > largest) largest = share;
  }
  return (values[id] ?? 0) / (focus * largest + (1 - focus) * sum);
}
