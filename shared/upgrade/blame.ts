import { POD_START_MAX_MS } from '../disruption/availability.js';
import { topOwnerOf } from '../model/controller.js';
import { isFinished, isRunOnce, mustMove, type Pod } from '../model/pod.js';
import { MINUTE_MS } from '../model/time.js';
import type { Snapshot } from '../state/snapshot.js';
import { imageOf } from './drift.js';

// Which unready pods count against a canary.

/** The longest that Kubernetes waits between two starts of a crashing container. */
const CRASH_BACKOFF_MAX_MS = 5 * MINUTE_MS;

/** Bare pods and run-once pods come and go, and need never be Ready. */
export function isUnready(pod: Pod): boolean {
  const isService = pod.owner !== undefined && !isRunOnce(pod);
  return isService && pod.nodeName !== undefined && !pod.ready && !isFinished(pod) && pod.deletionAtMs === undefined;
}

/** Unready, and no longer merely starting. */
export function isBroken(pod: Pod, nowMs: number): boolean {
  return isUnready(pod) && nowMs - (pod.scheduledAtMs ?? 0) >= POD_START_MAX_MS;
}

/** Its workload runs on nodes without the canary's image, or is Ready beside it, but its revision works in neither place. */
export function isBrokenAnyway(pod: Pod, image: string | undefined, snapshot: Snapshot): boolean {
  const { cluster, nowMs } = snapshot;
  if (!isBroken(pod, nowMs)) return false;
  const controls = cluster.nodes.filter((node) => node.ready && (!image || imageOf(node, snapshot) !== image));
  const elsewhere = new Set(controls.map(({ name }) => name).filter((name) => name !== pod.nodeName));
  const peers = cluster.pods.filter(
    (other) =>
      other.namespace === pod.namespace &&
      (elsewhere.has(other.nodeName ?? '') || (other.ready && other.nodeName === pod.nodeName)) &&
      other.deletionAtMs === undefined &&
      topOwnerOf(other)?.name === topOwnerOf(pod)?.name,
  );
  const works = ({ ready, readyChangedAtMs = 0 }: Pod): boolean =>
    ready && nowMs - readyChangedAtMs >= CRASH_BACKOFF_MAX_MS;
  return peers.length > 0 && !peers.some((peer) => peer.owner?.name === pod.owner?.name && works(peer));
}

/** A broken pod loses nothing by a move. */
export function isInUse(node: string, pods: readonly Pod[], nowMs: number): boolean {
  return pods.some((pod) => pod.nodeName === node && mustMove(pod) && !isBroken(pod, nowMs));
}
