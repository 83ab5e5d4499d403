import { capacityTypeOf } from '../catalog/node-price.js';
import { spendQuota } from '../catalog/quota.js';
import type { Quota } from '../catalog/types.js';
import { sumOf } from '../model/collections.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import { agentPoolKey } from './offerings/option.js';
import type { AgentPoolRoom, PlannedNode, PlannerInput } from './types.js';

/** The quota and the agent pools that are left once these nodes are bought, and those removed. */
export function afterBuying(
  { market, agentPools }: PlannerInput,
  launch: readonly PlannedNode[],
  removed: readonly Node[] = [],
): Pick<PlannerInput, 'market' | 'agentPools'> {
  let quota = quotaAfter(launch, market.catalog.quota);
  for (const { labels } of removed) {
    const size = market.catalog.sizes.find(({ name }) => name === labels[LABEL.instanceType]);
    if (size) quota = spendQuota(quota, size, capacityTypeOf(labels), -1);
  }
  return {
    market: { ...market, catalog: { ...market.catalog, quota } },
    agentPools: agentPools && roomAfter(agentPools, launch),
  };
}

function roomAfter(room: AgentPoolRoom, launch: readonly PlannedNode[]): AgentPoolRoom {
  const inNewPools = launch.filter(({ offering, customLabels }) => !room.exists(offering, customLabels));
  const opened = new Set(inNewPools.map(agentPoolKey));
  if (opened.size === 0) return room;
  return {
    freeSlots: room.freeSlots - opened.size,
    exists: (offering, customLabels) =>
      opened.has(agentPoolKey({ offering, customLabels })) || room.exists(offering, customLabels),
  };
}

export function costOf(nodes: readonly Pick<PlannedNode, 'offering'>[]): number {
  return sumOf(nodes, ({ offering }) => offering.hourlyCost);
}

export function quotaAfter(nodes: readonly PlannedNode[], quota: Quota): Quota {
  return nodes.reduce((left, { offering }) => spendQuota(left, offering.size, offering.capacityType, 1), quota);
}
