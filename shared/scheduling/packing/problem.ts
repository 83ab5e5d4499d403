import { sumOf } from '../../model/collections.js';

/** An amount of each resource, in an order that the whole problem shares. */
export type Vector = readonly number[];

/** A kind of node. */
export interface Bin {
  readonly id: number;
  readonly cost: number;
  readonly room: Vector;
}

/** A counter that each node keeps, such as pods of one Deployment or users of one host port. */
export interface SlotUse {
  readonly slot: number;
  /** What one unit adds to the counter. */
  readonly count: number;
  /** The highest that the counter may be on a node that holds this item. */
  readonly cap: number;
}

/** A kind of pod. */
export interface Item {
  readonly id: number;
  readonly demand: Vector;
  /** By bin id. Items with the same choice of bins share one array. */
  readonly allowed: readonly boolean[];
  readonly slots: readonly SlotUse[];
}

export interface Problem {
  readonly items: readonly Item[];
  /** Cheapest first. Every item fits one. */
  readonly bins: readonly Bin[];
  /** Units to pack, by item id. */
  readonly quantities: readonly number[];
}

export type Contents = ReadonlyMap<Item, number>;

/** One node and what it holds. */
export interface Pattern {
  readonly bin: Bin;
  readonly contents: Contents;
}

/** Steps left for optional searches. Counting steps, not time, keeps a plan reproducible. */
export interface Effort {
  steps: number;
}

export function costOf(patterns: readonly Pattern[]): number {
  return sumOf(patterns, ({ bin }) => bin.cost);
}

export function fits(demand: Vector, room: Vector): boolean {
  for (let d = 0; d < demand.length; d++) if ((demand[d] ?? 0) > (room[d] ?? 0)) return false;
  return true;
}

/** The largest part of any resource that the demand takes. */
export function shareOf(demand: Vector, room: Vector): number {
  let share = 0;
  for (let d = 0; d < demand.length; d++) {
    const amount = demand[d] ?? 0;
    if (amount > 0) share = Math.max(share, amount / (room[d] ?? 0));
  }
  return share;
}

export function demandOf(contents: Iterable<readonly [Item, number]>): number[] {
  const total: number[] = [];
  for (const [{ demand }, count] of contents) {
    for (let d = 0; d < demand.length; d++) total[d] = (total[d] ?? 0) + count * (demand[d] ?? 0);
  }
  return total;
}

export function contentsOf({ items, quantities }: Problem): Map<Item, number> {
  return new Map(items.map((item) => [item, quantities[item.id] ?? 0]));
}

export function withQuantities(problem: Problem, quantities: readonly number[]): Problem {
  return { bins: problem.bins, items: problem.items.filter(({ id }) => (quantities[id] ?? 0) > 0), quantities };
}

/** The problem of packing again what these nodes hold. */
export function repacking(problem: Problem, patterns: readonly Pattern[]): Problem {
  const quantities = problem.quantities.map(() => 0);
  for (const { contents } of patterns) take(quantities, contents, -1);
  return withQuantities(problem, quantities);
}

export function take(quantities: number[], contents: Contents, times: number): void {
  for (const [{ id }, count] of contents) quantities[id] = (quantities[id] ?? 0) - count * times;
}

export function timesAvailable(quantities: readonly number[], contents: Contents): number {
  let times = Infinity;
  for (const [{ id }, count] of contents) times = Math.min(times, Math.floor((quantities[id] ?? 0) / count));
  return times;
}
