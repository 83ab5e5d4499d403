import { capacityTypeOf } from '../../catalog/node-price.js';
import type { Offering } from '../../catalog/types.js';
import type { CapacityType, Labels } from '../../model/labels.js';
import { type AllocationStrategy, type NodePool, sizeListing } from '../../model/node-pool.js';
import type { Requirement } from '../../model/requirements.js';

/** How far a strategy departs from the lowest price. */
interface Leaning {
  /** What an offering's setbacks can add to the price that is weighed, as a part of it. */
  readonly riskPremium: number;
  /** What a node may cost above the cheapest that would do, so as to be of another size or zone. */
  readonly spreadPremium: number;
  /** What a replacement must save. It exceeds what spreading pays, or consolidation would undo that. */
  readonly minSaving: number;
}

const BY_PRICE: Leaning = { riskPremium: 0, spreadPremium: 0, minSaving: 0 };
const LEANINGS: Readonly<Record<AllocationStrategy, Leaning>> = {
  'lowest-price': BY_PRICE,
  prioritized: BY_PRICE,
  'price-capacity-optimized': { riskPremium: 1, spreadPremium: 0.15, minSaving: 0.2 },
  'capacity-optimized': { riskPremium: 3, spreadPremium: 0.3, minSaving: 0.3 },
};

/** The risk at which half of the premium is due. */
const HALF_RISK = 2;

export function leaningOf({ allocationStrategy }: NodePool, capacityType: CapacityType): Leaning {
  return LEANINGS[allocationStrategy ?? (capacityType === 'spot' ? 'price-capacity-optimized' : 'lowest-price')];
}

/** The price by which the NodePool's strategy compares offerings. It is never reported. */
export function weighedCost({ nodePool, capacityType, hourlyCost, risk = 0 }: Offering): number {
  if (risk === 0) return hourlyCost;
  return hourlyCost * (1 + (leaningOf(nodePool, capacityType).riskPremium * risk) / (risk + HALF_RISK));
}

/** How many places there are in the order of a `prioritized` NodePool. */
export function countPlaces(nodePool: NodePool): number {
  return 2 * (listingOf(nodePool)?.values.length ?? 0);
}

/** Where a node stands in that order: every listed size on spot, then each on demand. Zero under other strategies. */
export function placeOf(nodePool: NodePool, labels: Labels): number {
  const listing = listingOf(nodePool);
  if (!listing) return 0;
  const { key, values } = listing;
  const at = values.indexOf(labels[key] ?? '');
  if (at < 0) return countPlaces(nodePool);
  return capacityTypeOf(labels) === 'spot' ? at : values.length + at;
}

function listingOf(nodePool: NodePool): Requirement | undefined {
  return nodePool.allocationStrategy === 'prioritized' ? sizeListing(nodePool) : undefined;
}
