import type { Cluster } from '../../model/cluster.js';
import type { Node } from '../../model/node.js';
import { belongsToNode, isFinished, type Pod, podKey } from '../../model/pod.js';
import { MINUTE_MS, SECOND_MS } from '../../model/time.js';
import { workloadOf } from '../../state/breaker.js';
import type { MoveRecord } from '../../state/ledger.js';
import { sourceNames } from '../../state/moves.js';
import { PodBudgets } from '../pod-budgets.js';
import { podProtection } from '../protection.js';
import { forcedAtMs } from './deadlines.js';

/** Who is still on a move's nodes. */
export interface Occupants {
  /** To be evicted, or terminating. Daemons are not among them: they stay to unmount the disks. */
  readonly leaving: readonly Pod[];
  /** Successors of evicted pods that the taint did not keep off. Evicting them again would never end. */
  readonly returned: readonly Pod[];
  /** Why the machines must stay for the sake of a daemon or a returned pod. */
  readonly guard?: string;
}

export function occupantsOf(move: MoveRecord, cluster: Cluster, nowMs: number): Occupants {
  const sources = new Set(sourceNames([move]));
  const nodes = new Map(cluster.nodes.map((node) => [node.name, node]));
  const forcedMs = forcedAtMs(move, cluster);
  // A dead kubelet never confirms a termination.
  const isStuck = (pod: Pod): boolean => nowMs > stopsByMs(pod, nodes.get(pod.nodeName ?? ''), forcedMs) + MINUTE_MS;
  const hasReturned = (pod: Pod): boolean =>
    move.workloads.includes(workloadOf(pod) ?? '') && (pod.createdAtMs ?? 0) >= (move.firstEvictionAtMs ?? Infinity);
  const present = cluster.pods.filter((pod) => sources.has(pod.nodeName ?? '') && !isFinished(pod) && !isStuck(pod));
  const returned = present.filter(hasReturned);
  const protection = [...present.filter(belongsToNode), ...returned]
    .map((pod) => podProtection(pod, nowMs))
    .find(Boolean);
  return {
    leaving: present.filter((pod) => !belongsToNode(pod) && !hasReturned(pod)),
    returned,
    guard: nowMs >= forcedMs ? undefined : (protection?.message ?? overdrawnBudget(returned, cluster)),
  };
}

/**
 * When a terminating pod should have stopped. A kubelet that was away starts the grace period anew when it is back,
 * even if the absence was too short to show on the Node. One that is still away gives none.
 */
function stopsByMs({ deletionAtMs, spec }: Pod, node: Node | undefined, forcedMs: number): number {
  if (deletionAtMs === undefined) return Infinity;
  const graceMs = spec.gracePeriodSeconds * SECOND_MS;
  const backMs = node?.readyChangedAtMs ?? 0;
  if (node?.ready) return Math.max(deletionAtMs, backMs) + graceMs;
  return Math.min(Math.max(deletionAtMs, backMs + graceMs), forcedMs);
}

/** The PodDisruptionBudget that these pods would breach by all stopping with their machine at once. */
function overdrawnBudget(pods: readonly Pod[], { podDisruptionBudgets }: Cluster): string | undefined {
  const budgets = new PodBudgets(podDisruptionBudgets);
  for (const budget of new Set(pods.flatMap((pod) => budgets.over(pod)))) {
    const covered = pods.filter((pod) => budgets.over(pod).includes(budget));
    if (covered[0] && covered.length > (budget.disruptionsAllowed ?? 0))
      return `pod ${podKey(covered[0])} came back to the node, and PodDisruptionBudget ${budget.name} does not allow it to stop`;
  }
  return undefined;
}
