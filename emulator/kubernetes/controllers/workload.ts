import { createHash } from 'node:crypto';
import { type ControlPlane, workQueue } from '../control-plane.js';
import { memoized } from '../state/collections.js';
import {
  controllerOf,
  type KubeObject,
  keyFor,
  keyOf,
  type Labels,
  type ObjectOf,
  ownedBy,
  type Pod,
  type PodTemplate,
} from '../state/objects.js';

export const REVISION_LABEL = 'controller-revision-hash';

/** Reconciles an owner whenever it or one of its children changes. Answers with its queue. */
export function runOwner<Kind extends string, ChildKind extends string>(
  { store, clock }: ControlPlane,
  kind: Kind,
  childKind: ChildKind,
  reconcile: (owner: ObjectOf<Kind>, children: ObjectOf<ChildKind>[]) => void,
): (key: string) => void {
  const enqueue = workQueue(clock, (key) => {
    const owner = store.get(kind, key);
    if (!owner || owner.metadata.deletionTimestamp) return;
    const { uid } = owner.metadata;
    const children = store.find(childKind, 'owner', uid).filter((child) => controllerOf(child)?.uid === uid);
    reconcile(owner, children);
  });
  store.watch(kind, ({ object }) => enqueue(keyOf(object)));
  store.watch(childKind, ({ before, after }) => {
    for (const child of [before, after]) {
      const owner = child && controllerOf(child);
      if (owner?.kind === kind) enqueue(keyFor(owner.name, child?.metadata.namespace));
    }
  });
  return enqueue;
}

export function createPod(
  { registry }: ControlPlane,
  owner: KubeObject,
  { metadata, spec }: PodTemplate,
  { name, labels }: { name?: string; labels?: Labels } = {},
): Pod {
  return registry.create({
    kind: 'Pod',
    metadata: {
      name,
      generateName: `${owner.metadata.name}-`,
      namespace: owner.metadata.namespace,
      labels: { ...metadata?.labels, ...labels },
      annotations: metadata?.annotations,
      finalizers: metadata?.finalizers,
      ownerReferences: ownedBy(owner),
    },
    spec,
  }) as Pod;
}

export function setStatus({ store }: ControlPlane, owner: KubeObject, status: object): void {
  store.put({ ...owner, status: { observedGeneration: owner.metadata.generation, ...status } });
}

export const revisionOf = memoized((template: PodTemplate) =>
  createHash('sha256').update(JSON.stringify(template)).digest('hex').slice(0, 10),
);

export function isOutdated(pod: Pod, template: PodTemplate): boolean {
  return pod.metadata.labels?.[REVISION_LABEL] !== revisionOf(template);
}
