import { adjust, groupBy, memo } from '../../model/collections.js';
import type { Unit } from '../offerings/eligibility.js';
import type { Tier } from '../offerings/offering-index.js';
import type { Option } from '../offerings/option.js';
import { type BatchOptions, offers } from '../offerings/shortlist.js';
import { cheapestNode } from '../packing/load.js';
import { type Bin, contentsOf, fits, type Item, type Pattern, type Problem, type SlotUse } from '../packing/problem.js';
import type { Order } from './domains.js';

export interface SlottedOrder extends Order {
  readonly slots: readonly SlotUse[];
}

export interface Purchase {
  readonly option: Option;
  readonly units: readonly Unit[];
}

export function batchOptionsOf(orders: readonly Order[]): BatchOptions {
  const positions = [...(orders[0]?.demand.keys() ?? [])];
  return {
    tiers: [...new Set(orders.map(({ tier }) => tier))],
    dimensions: positions.filter((d) => orders.some(({ demand }) => (demand[d] ?? 0) > 0)),
  };
}

/** Translates orders and options into a packing problem, and its patterns back into nodes. */
export class PackingJob {
  readonly problem: Problem;
  /** By item id. The next to be taken is last. */
  private readonly queues: Unit[][] = [];

  /** Orders that nothing on the menu holds are left out. */
  constructor(
    orders: readonly SlottedOrder[],
    private readonly shortlist: readonly Option[],
    price: (option: Option) => number,
  ) {
    const { dimensions } = batchOptionsOf(orders);
    const project = (vector: readonly number[]): number[] => dimensions.map((d) => vector[d] ?? 0);
    const bins = shortlist.map((option, id): Bin => ({ id, cost: price(option), room: project(option.room) }));
    const tight = tightSlots(orders);
    const masks = new Map<string, { id: number; allowed: boolean[] }>();
    const maskByTier = new Map<Tier, { id: number; allowed: boolean[] }>();
    const parts = orders.map(({ tier, demand, slots, units }) => {
      const mask = memo(maskByTier, tier, () => {
        const allowed = shortlist.map((option) => offers(tier, option));
        return memo(masks, allowed.join(), () => ({ id: masks.size, allowed }));
      });
      return { mask, demand: project(demand), slots: slots.filter(({ slot }) => tight.has(slot)), units };
    });

    const items: Item[] = [];
    const alike = groupBy(parts, ({ mask, demand, slots }) => `${mask.id} ${demand} ${slots.map(Object.values)}`);
    for (const members of alike.values()) {
      const [first] = members;
      if (!first || !bins.some(({ id, room }) => first.mask.allowed[id] && fits(first.demand, room))) continue;
      items.push({ id: items.length, demand: first.demand, allowed: first.mask.allowed, slots: first.slots });
      this.queues.push(members.flatMap(({ units }) => units).reverse());
    }
    const staticCapacity = this.queues.map(({ length }) => length);
    const ceiling = cheapestNode(bins, [contentsOf({ items, bins, staticCapacity })], Infinity)?.bin.cost ?? Infinity;
    this.problem = { items, staticCapacity, bins: bins.filter(({ cost }) => cost <= ceiling) };
  }

  optionOf({ id }: Bin): Option {
    const option = this.shortlist[id];
    if (!option) throw new Error(`Bin ${id} is not on the menu`);
    return option;
  }

  /** Takes the units for one node. */
  take({ bin, contents }: Pattern): Purchase {
    const units = [...contents].flatMap(([{ id }, count]) => this.queues[id]?.splice(-count).reverse() ?? []);
    return { option: this.optionOf(bin), units };
  }
}

/** The slots whose cap these orders could exceed. Ignoring the others lets more orders merge into one item. */
function tightSlots(orders: readonly SlottedOrder[]): Set<number> {
  const totals = new Map<number, number>();
  for (const { slots, units } of orders)
    for (const { slot, count } of slots) adjust(totals, slot, count * units.length);
  const exceeded = orders.flatMap(({ slots }) => slots.filter(({ slot, cap }) => (totals.get(slot) ?? 0) > cap));
  return new Set(exceeded.map(({ slot }) => slot));
}
