import { DEFAULT_TRAITS } from '../../shared/catalog/traits.js';
import type { FixedPlan } from '../../shared/migration/fixed/capacity.js';
import type { AgentPool } from '../../shared/model/agent-pool.js';
import { emptyLedger } from '../../shared/state/ledger.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { aMarket } from './catalog.js';
import { aNode, aNodeClass, aNodePool, aPod, clusterOf } from './objects.js';

export const NODE_POOL = 'karpenter.sh/nodepool';
export const ZONE = 'topology.kubernetes.io/zone';
export const SPOT_TOLERATION = { key: 'kubernetes.azure.com/scalesetpriority', operator: 'Exists' };
export const buying = (...values: string[]) => ({ key: 'karpenter.sh/capacity-type', operator: 'In', values });
const NOW_MS = Date.parse('2026-03-02T10:00:00Z');

/** With an AKSNodeClass, and an on-demand NodePool unless one is given. */
export function aSurvey(objects: unknown[], { pools = [] as AgentPool[], market = aMarket() } = {}): Snapshot {
  const given = objects.flat() as { kind: string }[];
  const nodePools = given.some(({ kind }) => kind === 'NodePool')
    ? []
    : [aNodePool({ requirements: [buying('on-demand')] })];
  return {
    nowMs: NOW_MS,
    installation: 'test',
    ledger: emptyLedger(NOW_MS),
    managedCluster: { region: 'eastus', napEnabled: true, traits: DEFAULT_TRAITS, pools },
    pools,
    cluster: clusterOf(aNodeClass(), ...nodePools, ...given),
    market,
    warnings: [],
  } as unknown as Snapshot;
}

export function aNapNode(name = 'nap', labels = {}, options = {}) {
  const usual = { [NODE_POOL]: 'default', [ZONE]: 'eastus-1', 'node.kubernetes.io/instance-type': 'Standard_D16s_v5' };
  return aNode({ name, cpu: 16, memory: '64Gi', labels: { ...usual, ...labels }, ...options });
}

export function replicas(name: string, count: number, options: Parameters<typeof aPod>[0] = {}) {
  const shared = { nodeName: 'nap', owner: { kind: 'ReplicaSet', name }, labels: { app: name }, ...options };
  return Array.from({ length: count }, (_, at) => aPod({ ...shared, name: `${name}-${at}` }));
}

export function aFixedPool(fields: Partial<AgentPool> = {}): AgentPool {
  const state = { count: 1, state: 'Succeeded', stopped: false, system: false, autoscaled: false };
  const vm = { size: 'Standard_D4s_v5', capacityType: 'on-demand', zones: ['1'] } as const;
  return { name: 'user', ...state, ...vm, labels: {}, taints: [], tags: {}, ...fields };
}

export function aFixedNode(name = 'fixed', options = {}) {
  return aNode({ name, labels: { 'kubernetes.azure.com/agentpool': 'user', [ZONE]: 'eastus-1' }, ...options });
}

/** The survey once the planned pools are Ready, with nothing moved yet. */
export function withCapacity(snapshot: Snapshot, { capacity, plan }: FixedPlan): Snapshot {
  const pools = [...snapshot.pools];
  const nodes = [...snapshot.cluster.nodes];
  for (const added of capacity) {
    if (added.action !== 'create') throw new Error('Only new pools are modelled');
    const { pool, spec } = added;
    const [{ offering }] = plan.launch.filter(
      ({ offering: { nodePool, size, zone, capacityType } }) =>
        `${[nodePool.name, size.name, zone, capacityType]}` ===
        `${[spec.nodePool, spec.size, spec.zone, spec.capacityType]}`,
    );
    pools.push(aFixedPool({ ...spec, name: pool, count: added.nodes, zones: [spec.zone.slice(-1)] }));
    for (let at = 0; at < added.nodes; at++) {
      const name = `aks-${pool}-vmss${String(at).padStart(6, '0')}`;
      const labels = { ...offering.labels, ...spec.labels, 'kubernetes.azure.com/agentpool': pool };
      const [node] = clusterOf(aNode({ name, labels, taints: [...offering.taints] as never })).nodes;
      nodes.push({ ...node, capacity: offering.capacity, allocatable: offering.allocatable });
    }
  }
  return { ...snapshot, pools, cluster: { ...snapshot.cluster, nodes } };
}
