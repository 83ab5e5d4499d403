import type { Cluster } from '../../model/cluster.js';
import type { Pod } from '../../model/pod.js';
import { MINUTE_MS, SECOND_MS } from '../../model/time.js';
import type { MoveRecord } from '../../state/ledger.js';
import { sourceNodeOf, sourceNodePoolOf } from '../../state/moves.js';
import { policyOf } from '../../state/reasons.js';

/** A move with a deadline notes this often that Joiner is at work on it. */
const HEARTBEAT_MS = 30 * SECOND_MS;
/** A longer silence was an outage of the app, of Storage or of the API server. */
const SILENCE_MAX_MS = 90 * SECOND_MS;
/** Before maintenance, one pod's long grace period must not evict the others ahead of their replacement. */
const MAINTENANCE_LEAD_MAX_MS = 2 * MINUTE_MS;

/** Stops the move's deadline for the time in which Joiner could not act. Seldom changes anything. */
export function noteActive(move: MoveRecord, cluster: Cluster, nowMs: number): void {
  const silenceMs = nowMs - (move.activeAtMs ?? startMs(move, cluster));
  if (!move.forceAfterMs || silenceMs < HEARTBEAT_MS) return;
  if (silenceMs > SILENCE_MAX_MS) move.outageMs = (move.outageMs ?? 0) + silenceMs;
  move.activeAtMs = nowMs;
}

/** When `terminationGracePeriod` runs out, or a repair's time. */
export function forcedAtMs(move: MoveRecord, cluster: Cluster): number {
  return startMs(move, cluster) + (move.outageMs ?? 0) + (move.forceAfterMs ?? Infinity);
}

/** When the pod is deleted whatever protects it, so that it has stopped by the deadline. */
export function podForcedAtMs(pod: Pod, move: MoveRecord, cluster: Cluster): number {
  const graceMs = Math.max(1, pod.spec.gracePeriodSeconds) * SECOND_MS;
  const isServing = pod.ready && sourceNodeOf(move, cluster)?.ready;
  if (!isServing || policyOf(move).force !== 'sickness') return forcedAtMs(move, cluster) - graceMs;
  // That its node is sick is no cause to force a pod that serves. Only the user's own setting is.
  const forceAfterMs = move.forceAfterMs && sourceNodePoolOf(move, cluster)?.terminationGracePeriodMs;
  return forcedAtMs({ ...move, forceAfterMs }, cluster) - graceMs;
}

/** When pods with this grace period must start to leave, because Azure is about to take the VM. */
export function evacuateAtMs({ deadlineMs = Infinity }: MoveRecord, gracePeriodSeconds: number): number {
  return deadlineMs - Math.min(gracePeriodSeconds * SECOND_MS, MAINTENANCE_LEAD_MAX_MS);
}

function startMs(move: MoveRecord, cluster: Cluster): number {
  const deletedAtMs = policyOf(move).isNodeDeleted ? sourceNodeOf(move, cluster)?.deletedAtMs : undefined;
  return deletedAtMs ?? move.drainStartedAtMs ?? Infinity;
}
