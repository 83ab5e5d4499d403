import { isReady as hasReadyCondition } from '../../emulator/kubernetes/state/objects.js';
import type { Scene } from './scene.js';

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** Annotations for a pod that takes this long to be Ready. */
export const slow = (seconds: number) => ({ 'emulator.joiner/ready-after': String(seconds) });

export const withStrategy = (deployment, strategy) => ({ ...deployment, spec: { ...deployment.spec, strategy } });

/** Ready, and not terminating. */
export const isReady = (pod) => !pod.metadata.deletionTimestamp && hasReadyCondition(pod);

/** An app's pods that are Ready on a node that load balancers may use. */
export function readyOf({ kubernetes }: Scene, app = 'web'): number {
  const isReachable = ({ spec }) => kubernetes.get('Node', spec.nodeName)?.metadata.labels[EXCLUDED] === undefined;
  return kubernetes.list('Pod').filter((pod) => pod.metadata.labels?.app === app && isReady(pod) && isReachable(pod))
    .length;
}

/** Looks after every write, so that no dip is too short to be seen. */
export function watchServing(scene: Scene, app = 'web') {
  let last = { ready: readyOf(scene, app), atMs: scene.world.clock.nowMs() };
  let downMs = 0;
  const serving = { least: last.ready, downMs: () => downMs };
  scene.kubernetes.onChange(() => {
    const now = { ready: readyOf(scene, app), atMs: scene.world.clock.nowMs() };
    if (last.ready === 0) downMs += now.atMs - last.atMs;
    serving.least = Math.min(serving.least, now.ready);
    last = now;
  });
  return serving;
}

export const surgedPods = ({ pods }: Scene) => pods().filter(({ metadata }) => metadata.labels?.['joiner/surged']);

export const evictionsOf = ({ kubernetes }: Scene, app = 'web') =>
  kubernetes.evictions().filter(({ pod }) => pod.startsWith(`default/${app}-`));

/** Returns the function that ends the outage. */
export function breakStorage({ world: { store } }: Scene): () => void {
  const { read, swap, overwrite } = store;
  const fail = () => Promise.reject(new Error('Storage is down'));
  Object.assign(store, { read: fail, swap: fail, overwrite: fail });
  return () => void Object.assign(store, { read, swap, overwrite });
}
