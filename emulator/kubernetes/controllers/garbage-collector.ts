import type { Cancel } from '../../clock.js';
import { type ControlPlane, workQueue } from '../control-plane.js';
import type { KubeObject } from '../state/objects.js';

const ORPHANED_POD_MS = 50_000;
const EVENT_LIFETIME_MS = 60 * 60_000;

export function runGarbageCollector(plane: ControlPlane): void {
  collectDependents(plane);
  collectOrphanedPods(plane);
  expireEvents(plane);
}

function collectDependents({ store, registry, clock }: ControlPlane): void {
  const sweep = (find: (value: string) => KubeObject[]): ((value: string) => void) =>
    workQueue(clock, (value) => {
      for (const object of find(value)) registry.delete(object);
    });
  // A dependent goes with the last of its owners.
  const ownedBy = workQueue(clock, (uid) => {
    for (const object of store.kinds().flatMap((kind) => store.find(kind, 'owner', uid))) {
      const ownerReferences = object.metadata.ownerReferences?.filter((owner) => owner.uid !== uid);
      if (ownerReferences?.length) store.put({ ...object, metadata: { ...object.metadata, ownerReferences } });
      else registry.delete(object);
    }
  });
  const inNamespace = sweep((name) => store.kinds().flatMap((kind) => store.find(kind, 'namespace', name)));
  const ofKind = sweep((kind) => store.list(kind));
  store.watch('*', ({ object, after }) => after || ownedBy(object.metadata.uid));
  store.watch('Namespace', ({ object, after }) => after || inNamespace(object.metadata.name));
  store.watch('CustomResourceDefinition', ({ object, after }) => after || ofKind(object.spec.names.kind));
}

/** Pods outlive their Node for a while, as they do on a real cluster. */
function collectOrphanedPods({ store, registry, clock }: ControlPlane): void {
  const suspect = (nodeName: string): void => {
    clock.after(ORPHANED_POD_MS, () => {
      if (store.get('Node', nodeName)) return;
      for (const pod of store.find('Pod', 'node', nodeName)) registry.delete(pod, { gracePeriodSeconds: 0 });
    });
  };
  store.watch('Node', ({ object, after }) => after || suspect(object.metadata.name));
  store.watch('Pod', ({ before, after }) => {
    const nodeName = after?.spec.nodeName;
    if (nodeName && !before?.spec.nodeName && !store.get('Node', nodeName)) suspect(nodeName);
  });
}

function expireEvents({ store, clock }: ControlPlane): void {
  const timers = new Map<string, Cancel>();
  store.watch('Event', ({ object, after }) => {
    const { uid } = object.metadata;
    timers.get(uid)?.();
    const cancel = after && clock.after(EVENT_LIFETIME_MS, () => store.remove(after));
    if (cancel) timers.set(uid, cancel);
    else timers.delete(uid);
  });
}
