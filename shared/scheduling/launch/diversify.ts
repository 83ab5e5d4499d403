import { capacityTypeOf } from '../../catalog/node-price.js';
import { adjust, memo, minBy } from '../../model/collections.js';
import { LABEL, NO_ZONE } from '../../model/labels.js';
import type { Budget } from '../offerings/budget.js';
import type { OfferingIndex } from '../offerings/offering-index.js';
import { NEW_POOL_PREMIUM, type Option } from '../offerings/option.js';
import { offers } from '../offerings/shortlist.js';
import { leaningOf, weighedCost } from '../offerings/strategy.js';
import { fits } from '../packing/problem.js';
import type { Placements } from '../placements.js';
import type { FleetNode } from '../types.js';
import type { Order } from './domains.js';
import type { Purchase } from './packing-job.js';

/** Spreading is a luxury, so it leaves this many agent pool slots to the nodes that pods cannot do without. */
const SLOTS_LEFT_ALONE = 20;

export interface Setting {
  readonly offeringIndex: OfferingIndex;
  readonly budget: Budget;
  readonly placements: Placements;
}

/** Exchanges packed nodes for others that hold the same pods, where a strategy spreads over sizes and zones. */
export function diversify(purchases: Purchase[], orders: readonly Order[], setting: Setting): Purchase[] {
  const spreads = ({ option }: Purchase): boolean =>
    premiumOf(option) > 0 && !setting.budget.reservations.covers(option);
  if (!purchases.some(spreads)) return purchases;

  const budget = setting.budget.copy();
  for (const { option } of purchases) budget.spend(option);
  const mix = new Mix();
  for (const { node } of setting.placements.hosts.values()) if (node.state !== 'closed') mix.add(node, node.capacity);
  const orderOf = new Map(orders.flatMap((order) => order.units.map((unit) => [unit, order] as const)));
  const alternatives = new Map<Option, Option[]>();

  return purchases.map((purchase) => {
    if (!spreads(purchase)) return purchase;
    const { option: packed, units } = purchase;
    const suits = suitability(units.flatMap((unit) => orderOf.get(unit) ?? []));
    budget.refund(packed);
    const open = memo(alternatives, packed, () => alternativesTo(packed, setting.offeringIndex)).filter(
      (other) =>
        suits(other) && budget.allows(other) && (budget.freeSlots > SLOTS_LEFT_ALONE || !budget.takesSlot(other)),
    );
    const option = minBy([packed, ...open], (each) => mix.weigh(each)) ?? packed;
    budget.spend(option);
    mix.add(option, option.offering.capacity);
    return { option, units };
  });
}

export function premiumOf({ offering }: Option): number {
  return leaningOf(offering.nodePool, offering.capacityType).spreadPremium;
}

function alternativesTo(packed: Option, { options }: OfferingIndex): Option[] {
  const { nodePool, capacityType } = packed.offering;
  const ceiling = weighedCost(packed.offering) * (1 + premiumOf(packed));
  return options.filter(
    ({ offering, customLabels, prepaid }) =>
      offering.nodePool === nodePool &&
      offering.capacityType === capacityType &&
      customLabels === packed.customLabels &&
      !prepaid &&
      (offering.zone !== NO_ZONE || packed.offering.zone === NO_ZONE) &&
      weighedCost(offering) <= ceiling,
  );
}

/** `contents` has an order for each unit on the node. */
export function suitability(contents: readonly Order[]): (option: Option) => boolean {
  const tiers = [...new Set(contents.map(({ tier }) => tier))];
  const total: number[] = [];
  for (const { demand } of contents) for (const [d, amount] of demand.entries()) total[d] = (total[d] ?? 0) + amount;
  return (option) => fits(total, option.room) && tiers.every((tier) => offers(tier, option));
}

/** How each NodePool's CPU of each capacity type is shared between sizes and zones. */
class Mix {
  private readonly cpu = new Map<string, number>();
  private readonly keys = new Map<Option, ReturnType<typeof keysOf>>();

  add(node: Pick<FleetNode, 'labels'>, { cpu = 0 }: FleetNode['capacity']): void {
    for (const key of Object.values(keysOf(node))) adjust(this.cpu, key, cpu);
  }

  /** Dearer by what one eviction wave would take along with it, and by the agent pool that a new kind needs. */
  weigh(option: Option): number {
    const { all, size, zone, kind } = memo(this.keys, option, () => keysOf(option));
    const crowding = (key: string): number =>
      1 + (premiumOf(option) * (this.cpu.get(key) ?? 0)) / (this.cpu.get(all) ?? 1);
    const novelty = this.cpu.has(kind) ? 1 : NEW_POOL_PREMIUM;
    return (this.cpu.has(all) ? weighedCost(option.offering) : option.cost) * crowding(size) * crowding(zone) * novelty;
  }
}

function keysOf({ labels }: Pick<FleetNode, 'labels'>): Record<'all' | 'size' | 'zone' | 'kind', string> {
  const all = `${labels[LABEL.nodePool]} ${capacityTypeOf(labels)}`;
  const [size, zone] = [labels[LABEL.instanceType], labels[LABEL.zone]];
  return { all, size: `${all} ${size}`, zone: `${all} in ${zone}`, kind: `${all} ${size} in ${zone}` };
}
