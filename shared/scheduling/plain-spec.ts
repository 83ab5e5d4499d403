import { memo } from '../model/collections.js';
import { DEFAULT_SCHEDULER, type NodeSelectorTerm, type PodSpec } from '../model/pod.js';
import type { Selector } from '../model/requirements.js';
import type { Resources } from '../model/resources.js';

/** No rule that ties a pod to other pods, ports or disks. */
export const NO_TIES = {
  podAffinity: [],
  podAntiAffinity: [],
  preferredPodAffinity: [],
  preferredPodAntiAffinity: [],
  topologySpread: [],
  hostPorts: [],
  volumes: [],
} as const;

/** For a pod that exists only in a plan, and asks for nothing but room. */
export function plainSpec(requests: Resources): PodSpec {
  return {
    ...NO_TIES,
    requests,
    nodeSelector: [],
    preferredNodeAffinity: [],
    tolerations: [],
    schedulerName: DEFAULT_SCHEDULER,
    gated: false,
    priority: 0,
    gracePeriodSeconds: 0,
    unmodelled: [],
  };
}

/** Copies of pods or DaemonSets with changed specs. Shared specs stay shared, for the planner's caches. */
export function withSpecs<Holder extends { readonly spec: PodSpec }>(
  holders: readonly Holder[],
  change: (spec: PodSpec) => PodSpec,
): Holder[] {
  const specs = new Map<PodSpec, PodSpec>();
  return holders.map((holder) => ({ ...holder, spec: memo(specs, holder.spec, () => change(holder.spec)) }));
}

/** The spec with other label keys in its node selector and node affinity. */
export function withNodeKeys(spec: PodSpec, rename: (key: string) => string): PodSpec {
  const renamed = (selector: Selector): Selector => selector.map((each) => ({ ...each, key: rename(each.key) }));
  const inTerm = (term: NodeSelectorTerm): NodeSelectorTerm => ({ ...term, labels: renamed(term.labels) });
  return {
    ...spec,
    nodeSelector: renamed(spec.nodeSelector),
    requiredNodeAffinity: spec.requiredNodeAffinity?.map(inTerm),
    preferredNodeAffinity: spec.preferredNodeAffinity.map(({ weight, term }) => ({ weight, term: inTerm(term) })),
  };
}
