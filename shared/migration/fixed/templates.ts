import { CATALOG_LABEL } from '../../catalog/node-labels.js';
import type { Cluster } from '../../model/cluster.js';
import { memo } from '../../model/collections.js';
import { LABEL } from '../../model/labels.js';
import { isLinuxVm, type Node } from '../../model/node.js';
import type { NodePool } from '../../model/node-pool.js';
import {
  mustMove,
  type NodeSelectorTerm,
  type Pod,
  type PodAffinityTerm,
  type PodSpec,
  wantsNode,
} from '../../model/pod.js';
import { matches, type Requirement } from '../../model/requirements.js';
import { DISABLE_TAINT } from '../../model/taints.js';
import { fleetOf } from '../../provisioning/fleet.js';
import { sellsOnDemand } from '../../scheduling/headroom.js';
import type { FleetNode } from '../../scheduling/types.js';
import type { Snapshot } from '../../state/snapshot.js';

/** No node has this label. */
export const ABSENT_LABEL = `(${LABEL.nodePool})`;

const SPOT_KEYS: readonly string[] = [LABEL.capacityType, CATALOG_LABEL.priority, LABEL.scaleSetPriority];
/** Below any that a NodePool can have. */
const LAST_RESORT_WEIGHT = -1;

/** The cluster as the planner must see it to buy fixed nodes, with the NodePools serving as their templates. */
export interface Outset {
  readonly snapshot: Snapshot;
  /** Without `pods`. */
  readonly cluster: Cluster;
  /** The nodes that leave are closed. */
  readonly fleet: readonly FleetNode[];
  /** Those that need room: on a node that leaves, or pending. */
  readonly pods: readonly Pod[];
}

/** Whether managed NAP or Joiner made the node. AKS tells by this label too. */
export function isProvisioned({ labels }: Pick<Node, 'labels'>): boolean {
  return labels[LABEL.nodePool] !== undefined;
}

export function outsetOf(snapshot: Snapshot): Outset {
  const { cluster } = snapshot;
  const leaving = new Set(cluster.nodes.filter(isProvisioned).map(({ name }) => name));
  const foreign = new Set(cluster.nodes.filter((node) => !isLinuxVm(node)).map(({ name }) => name));
  const specs = new Map<PodSpec, PodSpec>();
  const pods = cluster.pods.map((pod) => ({ ...pod, spec: memo(specs, pod.spec, () => withoutNodePool(pod.spec)) }));
  const needsRoom = (pod: Pod): boolean => wantsNode(pod) || (leaving.has(pod.nodeName ?? '') && mustMove(pod));
  return {
    snapshot,
    cluster: {
      ...cluster,
      pods: pods.filter((pod) => !needsRoom(pod)),
      daemonSets: cluster.daemonSets.map((daemonSet) => ({ ...daemonSet, spec: withoutNodePool(daemonSet.spec) })),
      nodePools: cluster.nodePools.flatMap((nodePool) => templatesOf(withProvenArch(nodePool, cluster.nodes))),
    },
    fleet: fleetOf(snapshot).nodes.map((node) =>
      isProvisioned(node) || foreign.has(node.name) ? { ...node, state: 'closed' } : node,
    ),
    pods: pods.filter(needsRoom),
  };
}

/** A pod does not say which architectures its images have, so a migration brings in no new one. */
function withProvenArch(nodePool: NodePool, nodes: readonly Node[]): NodePool {
  const own = nodes.filter(({ labels }) => labels[LABEL.nodePool] === nodePool.name);
  const allowed = nodePool.requirements.filter(({ key }) => key === LABEL.arch);
  const inUse = [...new Set(own.flatMap(({ labels }) => labels[LABEL.arch] ?? []))];
  const values = inUse.filter((arch) => matches(allowed, { [LABEL.arch]: arch }));
  if (values.length === 0) return nodePool;
  return { ...nodePool, requirements: [...nodePool.requirements, { key: LABEL.arch, operator: 'In', values }] };
}

/** NAP's spot nodes have no taint and a spot pool's do, so some pods of a spot NodePool can only move to on-demand. */
function templatesOf(nodePool: NodePool): NodePool[] {
  const taints = nodePool.taints.filter(({ key }) => key !== DISABLE_TAINT.key);
  const template = { ...nodePool, taints, limits: {}, replicas: undefined };
  if (sellsOnDemand(template)) return [template];
  const onDemand: Requirement = { key: LABEL.capacityType, operator: 'In', values: ['on-demand'] };
  const fallback = {
    ...template,
    weight: LAST_RESORT_WEIGHT,
    labels: Object.fromEntries(Object.entries(nodePool.labels).filter(([key]) => !SPOT_KEYS.includes(key))),
    requirements: [...nodePool.requirements.filter(({ key }) => !SPOT_KEYS.includes(key)), onDemand],
    taints: taints.filter(({ key }) => key !== LABEL.scaleSetPriority),
  };
  return [template, fallback];
}

/** Every offering has its NodePool's label and no fixed node will, so rules about it are asked of one that none has. */
function withoutNodePool(spec: PodSpec): PodSpec {
  const rename = (key: string): string => (key === LABEL.nodePool ? ABSENT_LABEL : key);
  const requirement = (each: Requirement): Requirement => ({ ...each, key: rename(each.key) });
  const nodeTerm = (term: NodeSelectorTerm): NodeSelectorTerm => ({ ...term, labels: term.labels.map(requirement) });
  const podTerm = <Term extends Pick<PodAffinityTerm, 'topologyKey'>>(term: Term): Term => ({
    ...term,
    topologyKey: rename(term.topologyKey),
  });
  return {
    ...spec,
    nodeSelector: spec.nodeSelector.map(requirement),
    requiredNodeAffinity: spec.requiredNodeAffinity?.map(nodeTerm),
    preferredNodeAffinity: spec.preferredNodeAffinity.map(({ weight, term }) => ({ weight, term: nodeTerm(term) })),
    podAffinity: spec.podAffinity.map(podTerm),
    podAntiAffinity: spec.podAntiAffinity.map(podTerm),
    topologySpread: spec.topologySpread.map(podTerm),
  };
}
