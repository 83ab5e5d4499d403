import { adjust, compareLists, groupBy } from '../../model/collections.js';
import { LABEL, NO_ZONE } from '../../model/labels.js';
import type { OfferingIndex } from '../offerings/offering-index.js';
import type { Option } from '../offerings/option.js';
import { weighedCost } from '../offerings/strategy.js';
import { premiumOf, type Setting, suitability } from './diversify.js';
import type { Order } from './domains.js';
import type { Purchase } from './packing-job.js';

/** Each zone of a size is another agent pool, so spreading opens none once only this many slots are free. */
const SLOTS_LEFT_ALONE = 40;
/** A new agent pool is slow, so a zone that has one wins while it is ahead by no more than this share of the nodes. */
const SKEW_TOLERATED = 0.1;

const indexes = new WeakMap<OfferingIndex, Map<string, Option[]>>();

/** Moves each packed node to its NodePool's emptiest zone in which the same size costs no more and suits its pods. */
export function spreadOverZones(purchases: Purchase[], orders: readonly Order[], setting: Setting): Purchase[] {
  const { offeringIndex, placements } = setting;
  if (!purchases.some(({ option }) => twinsOf(option, offeringIndex).length > 1)) return purchases;

  const budget = setting.budget.copy();
  const counts = new Map<string, number>();
  const add = (nodePool = '', zone = ''): void => {
    for (const key of [nodePool, `${nodePool} ${zone}`]) adjust(counts, key, 1);
  };
  for (const { node } of placements.hosts.values()) {
    if (node.state !== 'closed') add(node.labels[LABEL.nodePool], node.labels[LABEL.zone]);
  }
  // Twins draw alike on limits and quota, so only their agent pools need counting.
  const reserved = budget.copy();
  for (const { option } of purchases) reserved.spend(option);
  const orderOf = new Map(orders.flatMap((order) => order.units.map((unit) => [unit, order] as const)));

  const rankOf = (option: Option): number[] => {
    const { nodePool, zone } = option.offering;
    const isNew = budget.takesSlot(option);
    const tolerated = isNew ? Math.floor(SKEW_TOLERATED * (counts.get(nodePool.name) ?? 0)) : 0;
    // A launch has lately failed there, and pods should not wait for another to fail just for the sake of balance.
    const hasFailed = offeringIndex.market.backoffs.some((backoff) => backoff.zone === zone);
    return [Number(hasFailed), (counts.get(`${nodePool.name} ${zone}`) ?? 0) + tolerated, Number(isNew)];
  };
  const choices = purchases.map((purchase) => {
    const suits = suitability(purchase.units.flatMap((unit) => orderOf.get(unit) ?? []));
    return { purchase, twins: twinsOf(purchase.option, offeringIndex).filter(suits) };
  });
  const chosen = new Map<Purchase, Option>();
  // Nodes that are tied to a zone come first, so that the others make up for them.
  for (const { purchase, twins } of choices.toSorted((a, b) => a.twins.length - b.twins.length)) {
    let best = purchase.option;
    for (const twin of twins) {
      const hasSlot = reserved.freeSlots > SLOTS_LEFT_ALONE || !reserved.takesSlot(twin);
      if (hasSlot && compareLists(rankOf(twin), rankOf(best)) < 0) best = twin;
    }
    chosen.set(purchase, best);
    budget.spend(best);
    reserved.spend(best);
    add(best.offering.nodePool.name, best.offering.zone);
  }
  return purchases.map((purchase) => ({ ...purchase, option: chosen.get(purchase) ?? purchase.option }));
}

/** The same node in each zone where it costs no more. None under a strategy that does its own spreading. */
function twinsOf(option: Option, offeringIndex: OfferingIndex): Option[] {
  if (premiumOf(option) > 0) return [];
  let index = indexes.get(offeringIndex);
  if (!index) {
    index = groupBy(
      offeringIndex.options.filter(({ offering }) => offering.zone !== NO_ZONE),
      kindOf,
    );
    indexes.set(offeringIndex, index);
  }
  return (index.get(kindOf(option)) ?? []).filter(
    ({ offering, customLabels }) =>
      customLabels === option.customLabels && weighedCost(offering) <= weighedCost(option.offering),
  );
}

function kindOf({ offering: { nodePool, size, capacityType }, prepaid }: Option): string {
  return `${nodePool.name} ${size.name} ${capacityType} ${prepaid}`;
}
