import { unreadable } from '../../../shared/disruption/drain/checks.js';
import { occupantsOf } from '../../../shared/disruption/drain/occupants.js';
import { isTaintedFor } from '../../../shared/kubernetes/leaving.js';
import { readAround } from '../../../shared/kubernetes/read.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { IN_FLIGHT_MAX_MS } from '../../../shared/provider/agent-pools/io/scale-up.js';
import { providerOf } from '../../../shared/provider/io/provider.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import { isOrphan } from '../../../shared/state/leases.js';
import type { Ledger, MoveRecord } from '../../../shared/state/ledger.js';
import { cancelMove, FIRST_BACKOFF_MS, sourceNames } from '../../../shared/state/moves.js';
import { arePoolWritesHeld } from '../../../shared/state/pool-hold.js';
import { isVoluntary, policyOf } from '../../../shared/state/reasons.js';
import { type Activity, done, wait } from '../../step.js';
import { changeMove, gateRefusal, holdMove, whyStale } from './ledger-entry.js';
import type { MoveOutcome } from './orchestrator.js';

const FIRST_POLL_MS = 3 * SECOND_MS;
const FOLLOW_POLL_MS = 10 * SECOND_MS;
const POLL_MAX_MS = 20 * SECOND_MS;
/** Moves that drain in step still end a poll or so apart. */
const GATHER_MS = 6 * SECOND_MS;
/** After this long, a node whose machine AKS does not delete is put back to work. */
const DELETION_MAX_MS = 30 * MINUTE_MS;

type Verdict = 'Gone' | 'Going' | { readonly obstacle: string };

/** Deletes the drained machines by name, and waits until Azure no longer lists them. */
export const deleteMachines: Activity<{ moveId: string }, MoveOutcome> = async (context, { moveId, attempt }) => {
  const { ledger, move } = await holdMove(context, moveId);
  if (move?.phase !== 'Deleting') {
    const cause = move ? move.cause : 'the ledger no longer holds this move';
    return done({ moveId, removed: move?.phase === 'Deleted' ? sourceNames([move]) : [], cause });
  }
  const seenAtMs = context.nowMs();
  if (hasLeader(move, ledger, seenAtMs)) return wait(FOLLOW_POLL_MS);
  if (awaitsCompanion(move, ledger, seenAtMs)) return wait(FIRST_POLL_MS);
  const pools = poolsOf(move);
  const verdicts = await Promise.all(pools.map((pool) => shrink(context, pool, move, ledger)));
  const pollMs = Math.min(FIRST_POLL_MS * (attempt + 1), POLL_MAX_MS);
  if (verdicts.includes('Going')) return wait(pollMs);

  const stopped = verdicts.find((verdict) => typeof verdict === 'object');
  await changeMove({ context, move }, (entry, latest) => {
    if (!stopped) entry.phase = 'Deleted';
    // Cancel only once no deletion can be in flight, or a node back in service could lose its machine.
    else if (seenAtMs >= (entry.deletionSentAtMs ?? 0) + IN_FLIGHT_MAX_MS) {
      entry.sources = entry.sources.filter(({ pool }) => verdicts[pools.indexOf(pool)] !== 'Gone');
      cancelMove(latest, entry, stopped.obstacle, FIRST_BACKOFF_MS, seenAtMs);
    }
  });
  return wait(stopped ? pollMs : 0);
};

function poolsOf({ sources }: MoveRecord): string[] {
  return [...new Set(sources.map(({ pool }) => pool))];
}

/** Whether an earlier move deletes from the same pool. Azure reads are scarce, so that one polls for both. */
function hasLeader(move: MoveRecord, { moves }: Ledger, nowMs: number): boolean {
  const [pool = '', another] = poolsOf(move);
  const earlier = moves.slice(0, moves.indexOf(move));
  return (
    !another &&
    earlier.some((each) => each.phase === 'Deleting' && !isOrphan(each, nowMs) && poolsOf(each).includes(pool))
  );
}

/** Whether another node of the pool may be empty in a moment. Going ahead would make it wait out a whole operation. */
function awaitsCompanion(move: MoveRecord, { moves }: Ledger, nowMs: number): boolean {
  if (move.deletionSentAtMs !== undefined || nowMs >= (move.emptiedAtMs ?? 0) + GATHER_MS) return false;
  const pools = poolsOf(move);
  return moves.some(
    (each) => each.phase === 'Draining' && !each.held && poolsOf(each).some((pool) => pools.includes(pool)),
  );
}

async function shrink(context: ClusterContext, name: string, move: MoveRecord, ledger: Ledger): Promise<Verdict> {
  const deletion = await providerOf(context).prepareDeletion(name, policyOf(move).takesOtherPools);
  if (!deletion) return 'Going';
  const { machines } = deletion;
  const gone = ledger.moves.filter(
    ({ phase, sources }) =>
      phase === 'Deleting' && sources.every(({ pool, node }) => pool === name && !machines.includes(node)),
  );
  await changeDeleting(context, gone, () => ({ phase: 'Deleted' }));
  const machinesOf = (each: MoveRecord): string[] => sourceNames([each]).filter((node) => machines.includes(node));
  if (machinesOf(move).length === 0) return 'Gone';
  const isOverdue = move.deletionSentAtMs !== undefined && context.nowMs() > (move.emptiedAtMs ?? 0) + DELETION_MAX_MS;
  const obstacle =
    deletion.obstacle ??
    (isOverdue
      ? `AKS has not deleted its machine: ${deletion.failure ?? 'see the log'}`
      : await lastCheck(context, move));
  if (obstacle) return { obstacle };
  if (arePoolWritesHeld(ledger, context.nowMs())) return 'Going';

  // A pool does one thing at a time, so other moves' machines go in the same operation.
  const others = ledger.moves.filter(
    (each) => each.phase === 'Deleting' && each.id !== move.id && machinesOf(each).length > 0,
  );
  const obstacles = await Promise.all(others.map((other) => lastCheck(context, other)));
  const checked = [move, ...others.filter((_, index) => !obstacles[index])];
  // Once this is committed, the moves cannot be cancelled for a while.
  const cleared = await changeDeleting(context, checked, () => ({ deletionSentAtMs: context.nowMs() }));
  const batch = cleared.flatMap(machinesOf);
  if (batch.length > 0) await deletion.delete(batch);
  return 'Going';
}

/** Why the machines must not be deleted. AKS does not drain, so this is the last chance to find a node in use. */
async function lastCheck(context: ClusterContext, move: MoveRecord): Promise<string | undefined> {
  const refusal = await gateRefusal({ context, move });
  const cluster = await readAround(context.kubernetes, sourceNames([move]));
  const { leaving, returned, guard } = occupantsOf(move, cluster, context.nowMs());
  const inUse =
    leaving.length > 0 ||
    (isVoluntary(move) && returned.length > 0) ||
    cluster.nodes.some((node) => !isTaintedFor(move.id, node));
  // The Node may have been deleted by AKS, in an update that showed only later.
  const doubt = policyOf(move).isNodeDeleted ? await whyStale({ context, move }, cluster) : undefined;
  return refusal ?? doubt ?? unreadable(move, cluster) ?? guard ?? (inUse ? 'the node is in use again' : undefined);
}

/** Updates those of the moves that are still `Deleting`, and returns them. */
function changeDeleting(
  context: ClusterContext,
  seen: readonly MoveRecord[],
  update: () => Partial<MoveRecord>,
): Promise<MoveRecord[]> {
  return context.ledger.change(({ moves }) =>
    moves
      .filter(({ id, phase }) => phase === 'Deleting' && seen.some((move) => move.id === id))
      .map((move) => Object.assign(move, update())),
  );
}
