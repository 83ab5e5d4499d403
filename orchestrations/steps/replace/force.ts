import { podForcedAtMs } from '../../../shared/disruption/drain/deadlines.js';
import { inEvictionOrder } from '../../../shared/disruption/eviction-order.js';
import { deletePod } from '../../../shared/kubernetes/pods.js';
import { type Pod, podKey } from '../../../shared/model/pod.js';
import { noteDisplaced } from '../../../shared/state/breaker.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import type { MoveRecord } from '../../../shared/state/ledger.js';
import { policyOf } from '../../../shared/state/reasons.js';
import type { View } from '../../../shared/state/snapshot.js';
import { changeMove } from './ledger-entry.js';

/** Deletes the pods whose time has run out, whatever protects them, and says whether there were any. */
export async function deleteOverdue(
  context: ClusterContext,
  move: MoveRecord,
  pods: readonly Pod[],
  { cluster, nowMs }: View,
): Promise<boolean> {
  const late = pods.filter((pod) => pod.deletionAtMs === undefined && nowMs >= podForcedAtMs(pod, move, cluster));
  if (late.length === 0) return false;
  const stands = await changeMove(context, move, (entry, ledger) =>
    noteDisplaced(ledger, entry, late, cluster.pods, nowMs),
  );
  const graceMax = policyOf(move).isVmGone ? 1 : Infinity;
  // Largest first, as the move was simulated, or small pods take the room that was kept for a large one.
  for (const pod of stands ? inEvictionOrder(late) : []) {
    context.log.warn(`Deleting pod ${podKey(pod)}: the time for draining its node is running out`);
    await deletePod(context.kubernetes, pod, Math.min(pod.spec.gracePeriodSeconds, graceMax));
  }
  return true;
}
