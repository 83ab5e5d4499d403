import { matches } from '../../../shared/model/requirements.js';
import type { ControlPlane } from '../control-plane.js';
import { addCount } from '../state/collections.js';
import {
  controllerOf,
  isActive,
  isReady,
  type Kinds,
  keyOf,
  ownedBy,
  type Pod,
  readySinceMs,
} from '../state/objects.js';
import { toSelector } from '../state/selectors.js';
import type { Store } from '../state/store.js';
import { createPod, runOwner, setStatus } from './workload.js';

type ReplicaSet = Kinds['ReplicaSet'];

export function runReplicaSets(plane: ControlPlane): void {
  const { store, registry, clock } = plane;
  const enqueue = runOwner(plane, 'ReplicaSet', 'Pod', (set, pods) => {
    const active = claimPods(store, set, pods.filter(isActive));
    const { replicas = 0, template = {}, minReadySeconds = 0 } = set.spec;
    for (let count = active.length; count < replicas; count++) createPod(plane, set, template);
    if (active.length > replicas) {
      for (const pod of leastMissedFirst(active).slice(0, active.length - replicas)) registry.delete(pod);
    }
    const ready = active.filter(isReady);
    const waitsMs = ready
      .map((pod) => (minReadySeconds ? readySinceMs(pod) + minReadySeconds * 1000 - clock.nowMs() : 0))
      .filter((waitMs) => waitMs > 0);
    if (waitsMs.length > 0) clock.after(Math.min(...waitsMs), () => enqueue(keyOf(set)));
    setStatus(plane, set, {
      replicas: active.length,
      readyReplicas: ready.length,
      availableReplicas: ready.length - waitsMs.length,
    });
  });
  store.watch('Pod', ({ before, after }) => {
    if (!after || controllerOf(after)) return;
    if (before && !controllerOf(before) && before.metadata.labels === after.metadata.labels) return;
    for (const set of store.find('ReplicaSet', 'namespace', after.metadata.namespace ?? '')) {
      if (selects(set, after)) enqueue(keyOf(set));
    }
  });
}

function selects(set: ReplicaSet, pod: Pod): boolean {
  return matches(toSelector(set.spec.selector), pod.metadata.labels ?? {});
}

/** Releases the pods that no longer match, adopts the matching ones that have no controller, and gives what is left. */
function claimPods(store: Store, set: ReplicaSet, owned: Pod[]): Pod[] {
  const withOwners = (pod: Pod, added: ReturnType<typeof ownedBy>): Pod => {
    const owners = [...(pod.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== set.metadata.uid), ...added];
    return store.put({ ...pod, metadata: { ...pod.metadata, ownerReferences: owners.length ? owners : undefined } });
  };
  const kept: Pod[] = [];
  for (const pod of owned) {
    if (selects(set, pod)) kept.push(pod);
    else withOwners(pod, []);
  }
  const orphans = store
    .podsMatching(toSelector(set.spec.selector), set.metadata.namespace)
    .filter((pod) => !controllerOf(pod) && isActive(pod));
  return [...kept, ...orphans.map((pod) => withOwners(pod, ownedBy(set)))];
}

/** Unbound, then not running, not Ready, cheap to delete, crowded together, lately Ready, and young. */
function leastMissedFirst(pods: Pod[]): Pod[] {
  const perNode = new Map<string | undefined, number>();
  for (const pod of pods) addCount(perNode, pod.spec.nodeName, 1);
  const rank = (pod: Pod): number[] => [
    Number(Boolean(pod.spec.nodeName)),
    Number(pod.status.phase === 'Running'),
    Number(isReady(pod)),
    Number(pod.metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost']) || 0,
    -(perNode.get(pod.spec.nodeName) ?? 0),
    isReady(pod) ? -readySinceMs(pod) : 0,
    -Date.parse(pod.metadata.creationTimestamp),
  ];
  return pods
    .map((pod) => ({ pod, rank: rank(pod) }))
    .sort((a, b) => a.rank.reduce((order, value, i) => order || value - (b.rank[i] ?? 0), 0))
    .map(({ pod }) => pod);
}
