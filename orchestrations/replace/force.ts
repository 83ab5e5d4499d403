import type { ClusterContext } from '../../shared/cluster/context.js';
import { REASON_POLICY } from '../../shared/disruption/reasons.js';
import { noteDisplaced } from '../../shared/fleet/breaker.js';
import { podForcedAtMs } from '../../shared/fleet/deadlines.js';
import type { View } from '../../shared/fleet/drain.js';
import type { MoveRecord } from '../../shared/fleet/ledger.js';
import { deletePod } from '../../shared/kubernetes/pods.js';
import { type Pod, podKey } from '../../shared/model/pod.js';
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
  const graceMax = REASON_POLICY[move.reason].force === 'azure' ? 1 : Infinity;
  for (const pod of stands ? late : []) {
    context.log.warn(`Deleting pod ${podKey(pod)}: the time for draining its node is running out`);
    await deletePod(context.kubernetes, pod, Math.min(pod.spec.gracePeriodSeconds, graceMax));
  }
  return true;
}
