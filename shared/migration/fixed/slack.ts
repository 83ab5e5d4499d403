import { quotaNames, spendQuota } from '../../catalog/quota.js';
import type { Quota } from '../../catalog/types.js';
import { groupBy } from '../../model/collections.js';
import type { Pod } from '../../model/pod.js';
import { addResources } from '../../model/resources.js';
import type { PlannedNode } from '../../scheduling/types.js';
import { FixedPools } from './pools.js';
import { costOf, purchase, quotaAfter } from './purchase.js';
import { simulate } from './simulation.js';
import type { Outset } from './templates.js';

const ROUNDS_MAX = 12;
/** Other pods spread onto a spare node too, so each round adds more for the same shortfall. */
const GROWTH_PER_ROUND = 1.5;

export interface Slackened {
  readonly launch: readonly PlannedNode[];
  /** How many pods kube-scheduler would still leave pending. */
  readonly pending: number;
}

/** kube-scheduler spreads where the planner packs. Adds nodes until it, too, finds room for pods in this order. */
export function addSlack(
  outset: Outset,
  planned: readonly PlannedNode[],
  pods: readonly Pod[],
  costMax: number,
): Slackened {
  let launch = planned;
  for (let round = 0; ; round++) {
    const pools = new FixedPools(outset, launch);
    const { landed, stranded } = simulate(outset, pools.additions, pods);
    if (stranded.length === 0 || round === ROUNDS_MAX) return { launch, pending: stranded.length };
    const quota = quotaAfter(launch, outset.snapshot.market.catalog.quota);
    const copies = withinQuota(copiesOfHomes(launch, stranded, GROWTH_PER_ROUND ** round), quota);
    const more =
      copies.length > 0 ? copies : purchase(outset, pools, { pods: stranded, landed, marginPercent: 0 }).launch;
    if (more.length === 0 || costOf(launch) + costOf(more) > costMax) return { launch, pending: stranded.length };
    launch = [...launch, ...more];
  }
}

/** More of the nodes that the planner meant for these pods: they are known to suit, and need no new pool. */
function copiesOfHomes(launch: readonly PlannedNode[], stranded: readonly Pod[], factor: number): PlannedNode[] {
  const homes = new Map(launch.flatMap((node) => node.pods.map(({ uid }) => [uid, node] as const)));
  const kindOf = ({ uid }: Pod): string | undefined => {
    const { offering, customLabels } = homes.get(uid) ?? {};
    return (
      offering &&
      JSON.stringify([offering.nodePool.name, offering.size.name, offering.zone, offering.capacityType, customLabels])
    );
  };
  return [...groupBy(stranded, kindOf).values()].flatMap((pods) => {
    const home = homes.get(pods[0]?.uid ?? '');
    if (!home) return [];
    const requests = Object.entries(pods.map(({ spec }) => spec.requests).reduce(addResources));
    const nodes = Math.max(...requests.map(([name, amount]) => amount / (home.offering.allocatable[name] || Infinity)));
    return Array.from({ length: Math.min(pods.length, Math.ceil(nodes * factor)) }, () => home);
  });
}

function withinQuota(nodes: readonly PlannedNode[], quota: Quota): PlannedNode[] {
  let left = quota;
  return nodes.filter(({ offering: { size, capacityType } }) => {
    if (quotaNames(size, capacityType).some((name) => size.vCpus > (left[name] ?? Infinity))) return false;
    left = spendQuota(left, size, capacityType, 1);
    return true;
  });
}
