import { groupBy, memo, sumOf } from '../../model/collections.js';
import { type Bin, contentsOf, demandOf, type Item, type Problem, type Vector } from './problem.js';
import { type Column, CoverProgram } from './simplex.js';

const SEEDS_MAX = 32;
/** A resource in surplus still counts a little, so that every item is worth taking. */
const SURPLUS_WORTH = 0.01;
/** It counts for more in choosing what to take, or the items that use it would pile up until it is scarce. */
const SURPLUS_APPEAL = 0.1;
/** Large items are the hard ones to place late, so a fill favours them. */
const SIZE_BIAS = 1.3;

export interface Appraisal {
  /** Dollars an hour that a unit is worth, by item id. */
  readonly values: number[];
  /** How keen a fill should be on a unit, by item id. */
  readonly appeals: number[];
  /** The most that a bin's contents can be worth. */
  readonly ceilings: Map<Bin, number>;
  /** What a plan that wastes nothing would spend on each bin. */
  readonly spending: Map<Bin, number>;
  /** Roughly the cost of a plan that wastes nothing. */
  readonly idealCost: number;
  /** Items of the slots that need so many nodes that each node should take one. */
  readonly seeds: Item[][];
}

interface Crowd {
  /** How many nodes these items need on account of their slot alone. */
  nodes: number;
  readonly items: Item[];
}

/** The items that have the same choice of bins. */
interface Choice {
  readonly allowed: Item['allowed'];
  readonly entries: readonly (readonly [Item, number])[];
  readonly demand: Vector;
  readonly crowd?: Crowd;
}

/** Prices items by what their resources would cost if pods could be poured into nodes like a liquid. */
export function appraise(problem: Problem): Appraisal {
  const values = problem.quantities.map(() => 0);
  const appeals = [...values];
  const ceilings = new Map<Bin, number>();
  const spending = new Map<Bin, number>();
  let idealCost = 0;
  const crowds = crowdsOf(problem);
  const choices = [...groupBy(contentsOf(problem), ([item]) => item.allowed)].map(
    ([allowed, entries]): Choice => ({
      allowed,
      entries,
      demand: demandOf(entries),
      crowd: crowds.find(({ items }) => items[0]?.allowed === allowed),
    }),
  );
  let fewestNodes = Infinity;
  for (const choice of choices) {
    const bins = problem.bins.filter(({ id }) => choice.allowed[id]);
    const { total, crowd } = claimsOn(bins, choice, choices, crowds);
    const { prices, nodePrice, fleet } = pour(total, crowd?.nodes ?? 0, bins);
    const cost = sumOf(fleet, ([bin, nodes]) => bin.cost * nodes);
    for (const [bin, nodes] of fleet) spending.set(bin, Math.max(spending.get(bin) ?? 0, bin.cost * nodes));
    const atLeast = (part: number): Vector =>
      total.map((need, d) => (need > 0 ? Math.max(prices[d] ?? 0, (part * cost) / need) : 0));
    const worth = atLeast(SURPLUS_WORTH);
    // Where slots force the number of nodes, a surplus is there to stay.
    const appeal = nodePrice > 0 ? worth : atLeast(SURPLUS_APPEAL);
    const crowded = new Set(crowd?.items);
    const bonus = crowd ? (nodePrice * crowd.nodes) / sumOf(crowded, ({ id }) => problem.quantities[id] ?? 0) : 0;
    for (const [item, count] of choice.entries) {
      const extra = crowded.has(item) ? bonus : 0;
      values[item.id] = priceOf(item.demand, worth) + extra;
      appeals[item.id] = (priceOf(item.demand, appeal) + extra) ** SIZE_BIAS;
      idealCost += count * (priceOf(item.demand, prices) + extra);
    }
    for (const bin of bins) ceilings.set(bin, Math.max(ceilings.get(bin) ?? 0, priceOf(bin.room, worth) + nodePrice));
    fewestNodes = Math.min(fewestNodes, sumOf(fleet.values(), Number));
  }
  const urgent = crowds.filter(({ nodes }) => nodes >= fewestNodes / 2).slice(0, SEEDS_MAX);
  return { values, appeals, ceilings, spending, idealCost, seeds: urgent.map(({ items }) => items) };
}

/** What all the items that could use these bins ask of the resources that this choice needs, and their largest crowd. */
function claimsOn(
  bins: readonly Bin[],
  { demand }: Choice,
  choices: readonly Choice[],
  crowds: readonly Crowd[],
): { total: Vector; crowd?: Crowd } {
  const sharers = choices.filter(({ allowed }) => bins.some(({ id }) => allowed[id]));
  return {
    total: demand.map((amount, d) => (amount > 0 ? sumOf(sharers, (other) => other.demand[d] ?? 0) : 0)),
    crowd: crowds.find((each) => sharers.some(({ crowd }) => crowd === each)),
  };
}

function priceOf(amounts: Vector, prices: Vector): number {
  let sum = 0;
  for (let d = 0; d < amounts.length; d++) sum += (amounts[d] ?? 0) * (prices[d] ?? 0);
  return sum;
}

/** Largest first. */
function crowdsOf({ items, quantities }: Problem): Crowd[] {
  const crowds = new Map<number, Crowd>();
  for (const item of items) {
    for (const { slot, count, cap } of item.slots) {
      if (count === 0 || cap === Infinity) continue;
      const crowd = memo(crowds, slot, () => ({ nodes: 0, items: [] }));
      crowd.nodes += ((quantities[item.id] ?? 0) * count) / cap;
      crowd.items.push(item);
    }
  }
  return [...crowds.values()].filter(({ nodes }) => nodes > 1).sort((a, b) => b.nodes - a.nodes);
}

/** The cheapest fractional fleet with this much room and this many nodes, and the prices that it implies. */
function pour(
  demand: Vector,
  minNodes: number,
  bins: readonly Bin[],
): { prices: number[]; nodePrice: number; fleet: Map<Bin, number> } {
  const needs = [...demand, minNodes];
  const rows = needs.map((_, row) => row);
  const columns = bins.map((bin) => ({
    bin,
    cost: bin.cost,
    rows,
    amounts: needs.map((need, row) => (need > 0 ? (bin.room[row] ?? 1) / need : 1)),
  }));
  const prohibitive = 1e7 * (bins.at(-1)?.cost ?? 1);
  const program = new CoverProgram<Column & { readonly bin?: Bin }>(
    needs.map((need) => Number(need > 0)),
    rows.map((row) => ({ cost: prohibitive, rows: [row], amounts: [1] })),
  );
  for (const column of columns) program.add(column);
  program.solve({ steps: 100 * (columns.length + rows.length ** 2) });
  return {
    prices: demand.map((need, row) => (need > 0 ? Math.max(0, program.prices[row] ?? 0) / need : 0)),
    nodePrice: minNodes > 0 ? Math.max(0, program.prices[demand.length] ?? 0) / minNodes : 0,
    fleet: new Map(program.mix().flatMap(({ column: { bin }, level }) => (bin ? [[bin, level]] : []))),
  };
}
