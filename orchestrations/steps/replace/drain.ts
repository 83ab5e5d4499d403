import { budgetBreach, newBlocker, unreadable } from '../../../shared/disruption/drain/checks.js';
import { occupantsOf } from '../../../shared/disruption/drain/occupants.js';
import type { Obstacle } from '../../../shared/disruption/drain/wave.js';
import { excludeFromLoadBalancers, isTaintedFor, taintNodes } from '../../../shared/kubernetes/leaving.js';
import { readAround, readCluster } from '../../../shared/kubernetes/read.js';
import type { Cluster } from '../../../shared/model/cluster.js';
import type { Node } from '../../../shared/model/node.js';
import { type Notice, nodeRef } from '../../../shared/model/notice.js';
import { mustMove, podKey } from '../../../shared/model/pod.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { lastBackoff } from '../../../shared/state/backoff.js';
import { breaker, displacedPods, heedsBreaker, workloadOf } from '../../../shared/state/breaker.js';
import { announce } from '../../../shared/state/io/announce.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import type { Ledger, MoveRecord } from '../../../shared/state/ledger.js';
import { BLOCKED_DRAIN_MS, sourceNames } from '../../../shared/state/moves.js';
import { isVoluntary } from '../../../shared/state/reasons.js';
import type { View } from '../../../shared/state/snapshot.js';
import { type Activity, done, type Progress, wait } from '../../step.js';
import { evictWave } from './evict.js';
import { cancel, changeMove, gateRefusal, holdMove, isPatient, keepTime, whyStale } from './ledger-entry.js';

const POLL_MS = 3 * SECOND_MS;
const SLOW_POLL_MS = 15 * SECOND_MS;
/** kube-scheduler retries a pod within ten seconds, so one pending for longer is really stranded. */
const STRANDED_MAX_MS = 30 * SECOND_MS;
const BUDGET_CHECK_AGE_MAX_MS = 10 * SECOND_MS;
const SURGE_DOUBLINGS_MAX = 3;
/** For another provisioner to boot a node. */
const HAND_OVER_MAX_MS = 10 * MINUTE_MS;
/** For disks to detach and successors to land, once the last pod has gone. */
const AFTERMATH_MAX_MS = 5 * MINUTE_MS;

/** Shuts the nodes, looks again, and empties them. Until it is done, a voluntary move can be undone. */
export const drainNodes: Activity<{ moveId: string }, null> = async (context, { moveId }) => {
  const { ledger, move: held } = await holdMove(context, moveId);
  if (held?.phase !== 'Draining') return done(null);
  const refusal = await gateRefusal(context, held);
  if (refusal) return cancel(context, held, refusal);

  const cluster = await readAround(context.kubernetes, sourceNames([held]));
  const move = await keepTime(context, held, cluster);
  const cause = (await whyStale(context, move, cluster)) ?? (await lateBreach(context, move, ledger, cluster));
  if (cause) return cancel(context, move, cause);

  const nowMs = context.ports.clock.nowMs();
  const view = { ledger, cluster, nowMs };
  const blocker = isPatient(move, cluster) ? undefined : (unreadable(move, cluster) ?? newBlocker(move, view));
  if (blocker) return cancel(context, move, blocker);
  // A pod that the scheduler was binding at that moment shows at the next look.
  if (await taintNodes(context.kubernetes, cluster.nodes, move.id)) return wait(POLL_MS);
  return (await awaitStranded(context, move, view)) ?? evictNext(context, move, view);
};

/** The budget was checked as the move entered this phase. After an outage that can be long before the taint. */
async function lateBreach(
  context: ClusterContext,
  move: MoveRecord,
  ledger: Ledger,
  around: Cluster,
): Promise<string | undefined> {
  const nowMs = context.ports.clock.nowMs();
  const isLate = nowMs - (move.drainStartedAtMs ?? nowMs) > BUDGET_CHECK_AGE_MAX_MS;
  if (!isLate || !isVoluntary(move) || around.nodes.every((node) => isTaintedFor(move.id, node))) return undefined;
  const cluster = await readCluster(context.kubernetes, { Node: {}, NodePool: {} });
  return budgetBreach(move, { ledger, cluster, nowMs });
}

/** Nothing, unless the breaker is open. */
async function awaitStranded(
  context: ClusterContext,
  move: MoveRecord,
  { ledger, cluster, nowMs }: View,
): Promise<Progress<null> | undefined> {
  const stranded = heedsBreaker(move) && !move.drainsFirst ? breaker(ledger, cluster.pods) : undefined;
  await changeMove(context, move, (entry) => {
    entry.strandedAtMs = stranded ? (entry.strandedAtMs ?? nowMs) : undefined;
  });
  if (!stranded) return undefined;
  const isOver = nowMs - (move.strandedAtMs ?? nowMs) >= (move.handsOver ? HAND_OVER_MAX_MS : STRANDED_MAX_MS);
  return isOver ? cancel(context, move, stranded) : wait(POLL_MS);
}

async function evictNext(context: ClusterContext, move: MoveRecord, view: View): Promise<Progress<null>> {
  const { cluster, nowMs } = view;
  const unknown = unreadable(move, cluster);
  const { leaving, returned, guard } = occupantsOf(move, cluster, nowMs);
  if (returned[0] && isVoluntary(move))
    return cancel(context, move, `pod ${podKey(returned[0])} came back despite the taint`, BLOCKED_DRAIN_MS);
  // A load balancer must reach every replica that the availability rule counts on.
  const serves = [...leaving, ...(guard ? returned : [])].some(mustMove) || unknown !== undefined;
  if (await excludeFromLoadBalancers(context.kubernetes, cluster.nodes, move.id, !serves)) return wait(POLL_MS);
  if (leaving.length === 0 && !unknown && !guard) return awaitAftermath(context, move, view);
  const { moved, undo, obstacle } = await evictWave(context, move, leaving, view);
  if (undo) return cancel(context, move, undo);
  if (moved) return wait(POLL_MS);
  const message = unknown ?? guard;
  return awaitObstacle(context, move, obstacle ?? (message ? { message } : undefined), view);
}

async function awaitObstacle(
  context: ClusterContext,
  move: MoveRecord,
  obstacle: Obstacle | undefined,
  { ledger, cluster, nowMs }: View,
): Promise<Progress<null>> {
  // Moves take turns at a workload's replicas, and one that waits for its turn is not blocked.
  const ownMs = move.lastEvictionAtMs ?? move.drainStartedAtMs ?? nowMs;
  const lastEvictionAtMs = Math.max(ownMs, obstacle?.lastEvictionAtMs ?? 0);
  if (lastEvictionAtMs > ownMs + MINUTE_MS)
    await changeMove(context, move, (entry) => Object.assign(entry, { lastEvictionAtMs }));
  const stalledMs = nowMs - lastEvictionAtMs;
  if (stalledMs < MINUTE_MS) return wait(POLL_MS);
  if (!obstacle) return wait(SLOW_POLL_MS);
  if (stalledMs >= patienceMs(move, obstacle, ledger)) {
    if (!isPatient(move, cluster)) return cancel(context, move, obstacle.message, BLOCKED_DRAIN_MS);
    // Room is not paid for beside a pod that stays. Should it become free to go, the move is planned again.
    if (!isVoluntary(move)) await changeMove(context, move, (entry) => Object.assign(entry, { destinations: [] }));
  }
  const { message } = obstacle;
  const blocked = (node: Node): Notice => ({ type: 'Warning', object: nodeRef(node), reason: 'DrainBlocked', message });
  await announce(context, cluster.nodes.map(blocked));
  return wait(SLOW_POLL_MS);
}

/** Cancelling a surge throws its successor's start away, so each try waits longer than the last. */
function patienceMs({ sources }: MoveRecord, { isSurge, patienceMs = 0 }: Obstacle, ledger: Ledger): number {
  const tries = isSurge ? (lastBackoff(ledger, 'node', sources[0]?.node)?.times ?? 0) : 0;
  return Math.max(BLOCKED_DRAIN_MS, patienceMs) * 2 ** Math.min(tries, SURGE_DOUBLINGS_MAX);
}

/** A disk that goes with its VM stays locked for minutes, and a successor with no node may need this one back. */
async function awaitAftermath(context: ClusterContext, move: MoveRecord, view: View): Promise<Progress<null>> {
  const { ledger, cluster } = view;
  const nowMs = context.ports.clock.nowMs();
  // A dead kubelet unmounts nothing.
  const attached = cluster.nodes.some(({ ready, attachedVolumes }) => ready && attachedVolumes.length > 0);
  const landing =
    !move.drainsFirst &&
    displacedPods(ledger, cluster.pods).some((pod) => move.workloads.includes(workloadOf(pod) ?? ''));
  // A StatefulSet makes the successor only once the pod is gone, so that takes one more look.
  const justEmptied = move.emptiedAtMs === undefined && move.workloads.length > 0;
  const over = !(attached || landing || justEmptied) || nowMs - (move.emptiedAtMs ?? nowMs) >= AFTERMATH_MAX_MS;
  await changeMove(context, move, (entry) => {
    entry.emptiedAtMs ??= nowMs;
    if (over && !entry.held) entry.phase = 'Deleting';
  });
  if (!over) return wait(POLL_MS);
  return move.held ? wait(SLOW_POLL_MS) : done(null);
}
