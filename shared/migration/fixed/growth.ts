import { isWellKnownLabel, placementLabels } from '../../catalog/node-labels.js';
import { backoffCovers } from '../../catalog/offerings.js';
import { type AgentPool, isAddingNodes, ownerOf } from '../../model/agent-pool.js';
import { LABEL, type Labels, NO_ZONE } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import type { PoolSpec } from '../../model/pool-spec.js';
import { matches } from '../../model/requirements.js';
import { addResources } from '../../model/resources.js';
import { formatTaint } from '../../model/taints.js';
import { startingNode } from '../../scheduling/fleet.js';
import { fitsNodeAffinity } from '../../scheduling/rules/node-affinity.js';
import { lackingResource } from '../../scheduling/rules/resources.js';
import { runsOn } from '../../scheduling/state/daemons.js';
import type { FleetNode, PlannedNode } from '../../scheduling/types.js';
import type { Outset } from './templates.js';

const ZONE_KEYS: readonly string[] = [LABEL.zone, LABEL.diskZone, 'failure-domain.beta.kubernetes.io/zone'];

/** A healthy User pool of the operator's, whose count nothing else decides. */
export function isGrowable(pool: AgentPool): boolean {
  const isSound = (pool.state === 'Succeeded' || isAddingNodes(pool)) && !pool.stopped;
  const isOperators = ownerOf(pool) === undefined && pool.labels[LABEL.nodePool] === undefined;
  return isSound && isOperators && !pool.system && !pool.autoscaled && !pool.windows;
}

/** Whether the pool has all that the spec asks for. What cannot be read from a pool is taken to differ. */
export function standsInFor(pool: AgentPool, spec: PoolSpec): boolean {
  const { kubelet, kubeletOverrides, linuxOs, localDns, artifactStreaming, encryptionAtHost, ultraSsd } = spec;
  const unreadable = [kubelet, kubeletOverrides, linuxOs, localDns, artifactStreaming, encryptionAtHost, ultraSsd];
  const ownSettings = [spec.vtpm, spec.secureBoot, spec.noGpuDriver, spec.spotMaxPrice, spec.deallocates, spec.system];
  const distribution = (osSku = 'Ubuntu'): string => osSku.replace(/\d+$/, '');
  return (
    isSameVm(pool, spec) &&
    ![...unreadable, ...ownSettings].some(Boolean) &&
    distribution(pool.osSku) === distribution(spec.osSku) &&
    Boolean(pool.fips) === Boolean(spec.fips) &&
    (spec.subnetId === undefined || spec.subnetId.toLowerCase() === pool.subnetId?.toLowerCase()) &&
    // A taint with no value may be spelled with or without its `=`.
    pool.taints
      .map((taint) => taint.replace('=:', ':'))
      .sort()
      .join() === spec.taints.join() &&
    Object.entries(spec.labels).every(([key, value]) => isWellKnownLabel(key) || pool.labels[key] === value)
  );
}

export function isSameVm(pool: AgentPool, spec: PoolSpec): boolean {
  return pool.size.toLowerCase() === spec.size.toLowerCase() && pool.capacityType === spec.capacityType;
}

/**
 * The node that the pool would add in each of its zones, going by one that it has.
 * None unless the planned pods fit in every zone, since Azure is the one to choose.
 */
export function nextNodesOf(pool: AgentPool, sample: FleetNode, planned: PlannedNode, outset: Outset): FleetNode[] {
  const { offering, pods } = planned;
  const { catalog, backoffs } = outset.snapshot.market;
  const zones = pool.zones.length > 0 ? pool.zones.map((zone) => `${catalog.region}-${zone}`) : [NO_ZONE];
  if (zones.some((zone) => zone !== offering.zone) && pods.some(mindsZones)) return [];
  const taints = sample.taints.filter((taint) => offering.taints.map(formatTaint).includes(formatTaint(taint)));
  const zoneRules = offering.nodePool.requirements.filter(({ key }) => ZONE_KEYS.includes(key));
  const nodes = zones.map((zone) => {
    const labels = { ...sample.labels, ...onlyZoneKeys(placementLabels(offering.size, zone, offering.capacityType)) };
    return startingNode('(new)', { ...sample, labels, taints, maxDataDisks: offering.size.maxDataDisks });
  });
  const isResting = zones.some((zone) => backoffs.some((backoff) => backoffCovers(backoff, { ...offering, zone })));
  return !isResting && nodes.every((node) => matches(zoneRules, node.labels) && holds(node, pods, outset)) ? nodes : [];
}

function holds(node: FleetNode, pods: readonly Pod[], { cluster }: Outset): boolean {
  const daemons = cluster.daemonSets.filter((daemonSet) => runsOn(daemonSet, node));
  const requests = [...daemons, ...pods].map(({ spec }) => spec.requests).reduce(addResources, {});
  return !lackingResource(requests, node.allocatable) && pods.every(({ spec }) => fitsNodeAffinity(spec, node));
}

function mindsZones({ spec }: Pod): boolean {
  const terms = [...spec.topologySpread, ...spec.podAffinity, ...spec.podAntiAffinity];
  return spec.volumes.length > 0 || terms.some(({ topologyKey }) => topologyKey !== LABEL.hostname);
}

function onlyZoneKeys(labels: Labels): Labels {
  return Object.fromEntries(Object.entries(labels).filter(([key]) => ZONE_KEYS.includes(key)));
}
