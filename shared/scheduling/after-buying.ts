import { capacityTypeOf } from '../catalog/node-price.js';
import { spendQuota } from '../catalog/quota.js';
import type { Offering, Quota } from '../catalog/types.js';
import type { Labels } from '../model/labels.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import type { AgentPoolRoom, PlannedNode, PlannerInput } from './types.js';

/** The quota and the agent pools that are left once these nodes are bought, and those removed. */
export function afterBuying(
  input: PlannerInput,
  launch: readonly PlannedNode[],
  removed: readonly Node[] = [],
): Pick<PlannerInput, 'market' | 'agentPools'> {
  const { market, agentPools } = input;
  return {
    market: { ...market, catalog: { ...market.catalog, quota: quotaAfter(input, removed, launch) } },
    agentPools: agentPools && roomAfter(agentPools, launch),
  };
}

function quotaAfter({ market }: PlannerInput, sources: readonly Node[], launch: readonly PlannedNode[]): Quota {
  let { quota } = market.catalog;
  for (const { offering } of launch) quota = spendQuota(quota, offering.size, offering.capacityType, 1);
  for (const { labels } of sources) {
    const size = market.catalog.sizes.find(({ name }) => name === labels[LABEL.instanceType]);
    if (size) quota = spendQuota(quota, size, capacityTypeOf(labels), -1);
  }
  return quota;
}

function roomAfter(room: AgentPoolRoom, launch: readonly PlannedNode[]): AgentPoolRoom {
  const opened = new Set(
    launch
      .filter(({ offering, customLabels }) => !room.exists(offering, customLabels))
      .map(({ offering, customLabels }) => poolKey(offering, customLabels)),
  );
  if (opened.size === 0) return room;
  return {
    freeSlots: room.freeSlots - opened.size,
    exists: (offering, customLabels) =>
      opened.has(poolKey(offering, customLabels)) || room.exists(offering, customLabels),
  };
}

function poolKey({ nodePool, size, capacityType, zone }: Offering, customLabels: Labels): string {
  return JSON.stringify([nodePool.name, size.name, capacityType, zone, customLabels]);
}
