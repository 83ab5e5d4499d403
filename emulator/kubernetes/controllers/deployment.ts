import type { ControlPlane } from '../control-plane.js';
import { controllerOf, isFinished, type Kinds, keyFor, ownedBy, scaled } from '../state/objects.js';
import type { Store } from '../state/store.js';
import { revisionOf, runOwner, setStatus } from './workload.js';

type Deployment = Kinds['Deployment'];
type ReplicaSet = Kinds['ReplicaSet'];
/** The replicas that each ReplicaSet is to have next. */
type Sizes = Map<ReplicaSet, number>;

const HASH_LABEL = 'pod-template-hash';

export function runDeployments(plane: ControlPlane): void {
  const { store } = plane;
  const enqueue = runOwner(plane, 'Deployment', 'ReplicaSet', (deployment, sets) => {
    const hash = revisionOf(deployment.spec.template);
    const current =
      sets.find((set) => set.metadata.labels?.[HASH_LABEL] === hash) ?? createSet(plane, deployment, hash);
    const oldestFirst = sets
      .filter((set) => set !== current)
      .sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp));
    const step = deployment.spec.strategy?.type === 'Recreate' ? recreate : roll;
    for (const [set, replicas] of step(deployment, current, oldestFirst, store)) {
      resize(store, set, replicas, deployment.spec.minReadySeconds);
    }
    const availableReplicas = total(sets, (set) => set.status.availableReplicas ?? 0);
    setStatus(plane, deployment, {
      replicas: total(sets, (set) => set.status.replicas ?? 0),
      updatedReplicas: current.status.replicas,
      readyReplicas: total(sets, (set) => set.status.readyReplicas ?? 0),
      availableReplicas,
      unavailableReplicas: Math.max(0, total(sets, wanted) - availableReplicas),
    });
  });
  // `Recreate` waits for terminating pods, which no ReplicaSet's status counts.
  store.watch('Pod', ({ object, after }) => {
    const { namespace } = object.metadata;
    const set = after ? undefined : store.get('ReplicaSet', controllerOf(object)?.name ?? '', namespace);
    const owner = set && controllerOf(set);
    if (owner) enqueue(keyFor(owner.name, namespace));
  });
}

function createSet({ registry }: ControlPlane, deployment: Deployment, hash: string): ReplicaSet {
  const { metadata, spec } = deployment;
  const labels = { ...spec.template.metadata?.labels, [HASH_LABEL]: hash };
  return registry.create({
    kind: 'ReplicaSet',
    metadata: {
      name: `${metadata.name}-${hash}`,
      namespace: metadata.namespace,
      labels,
      ownerReferences: ownedBy(deployment),
    },
    spec: {
      replicas: 0,
      selector: { ...spec.selector, matchLabels: { ...spec.selector.matchLabels, [HASH_LABEL]: hash } },
      template: { ...spec.template, metadata: { ...spec.template.metadata, labels } },
    },
  }) as ReplicaSet;
}

/** One step of a rolling update, which is plain scaling when no old set has pods. Unavailable old pods go first. */
function roll(deployment: Deployment, current: ReplicaSet, old: ReplicaSet[]): Sizes {
  const replicas = deployment.spec.replicas ?? 0;
  const { surge, unavailable } = leeway(deployment);
  const room = replicas + surge - total(old, wanted);
  const sizes: Sizes = new Map([[current, Math.min(replicas, Math.max(wanted(current), room))]]);
  let spare = total(old, wanted) + available(current) - (replicas - unavailable);
  for (const floorOf of [available, (): number => 0]) {
    for (const set of old) {
      const size = sizes.get(set) ?? wanted(set);
      const removed = Math.max(0, Math.min(spare, size - floorOf(set)));
      sizes.set(set, size - removed);
      spare -= removed;
    }
  }
  return sizes;
}

/** The new pods start only once every old one has gone. */
function recreate(deployment: Deployment, current: ReplicaSet, old: ReplicaSet[], store: Store): Sizes {
  const sizes: Sizes = new Map(old.map((set) => [set, 0]));
  const isGone = (set: ReplicaSet): boolean =>
    wanted(set) === 0 && store.find('Pod', 'owner', set.metadata.uid).every(isFinished);
  return old.every(isGone) ? sizes.set(current, deployment.spec.replicas ?? 0) : sizes;
}

function leeway({ spec: { replicas = 0, strategy } }: Deployment): { surge: number; unavailable: number } {
  const { maxSurge = 0, maxUnavailable = 0 } = strategy?.rollingUpdate ?? {};
  const surge = scaled(maxSurge, replicas);
  const unavailable = Math.max(scaled(maxUnavailable, replicas, Math.floor), surge === 0 ? 1 : 0);
  return { surge, unavailable: Math.min(replicas, unavailable) };
}

function resize(store: Store, set: ReplicaSet, replicas: number, minReadySeconds: number | undefined): void {
  if (replicas === wanted(set) && minReadySeconds === set.spec.minReadySeconds) return;
  const metadata = { ...set.metadata, generation: (set.metadata.generation ?? 0) + 1 };
  store.put({ ...set, metadata, spec: { ...set.spec, replicas, minReadySeconds } });
}

function wanted(set: ReplicaSet): number {
  return set.spec.replicas ?? 0;
}

function available(set: ReplicaSet): number {
  return Math.min(wanted(set), set.status.availableReplicas ?? 0);
}

function total(sets: ReplicaSet[], count: (set: ReplicaSet) => number): number {
  return sets.reduce((sum, set) => sum + count(set), 0);
}
