import { groupBy } from '../model/collections.js';
import type { OfferingIndex } from './offerings/offering-index.js';
import { unmetMinValues } from './rules/min-values.js';
import type { PlannedNode } from './types.js';

/** What a user should know about the nodes of a launch. */
export function launchWarnings(launch: readonly PlannedNode[], offeringIndex: OfferingIndex): string[] {
  return [...new Set(launch.flatMap((node) => [unpriced(node) ?? [], inflexible(node, offeringIndex) ?? []].flat()))];
}

function unpriced({ offering: { priced, size, capacityType, hourlyCost } }: PlannedNode): string | undefined {
  if (priced) return undefined;
  return `${size.name} has no ${capacityType} price and no priced size would do; $${hourlyCost.toFixed(3)} an hour is an estimate`;
}

function inflexible({ offering: { nodePool }, pods }: PlannedNode, offeringIndex: OfferingIndex): string | undefined {
  const demand = nodePool.requirements.some(({ minValues }) => minValues) && offeringIndex.demandOf(pods);
  if (!demand) return undefined;
  // The pods' affinity for one another is met on a node of any size.
  const together = pods.map((pod) => ({ ...pod, spec: { ...pod.spec, podAffinity: [] } }));
  const byPool = groupBy(offeringIndex.eligible(together), ({ offering }) => offering.nodePool);
  const unmet = unmetMinValues(nodePool.requirements, byPool.get(nodePool) ?? [], demand);
  return (
    unmet &&
    `NodePool ${nodePool.name}: minValues ${unmet.minValues} on ${unmet.key} is relaxed, since the pods' own constraints leave fewer values`
  );
}
