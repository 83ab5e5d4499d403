import type { FreshPool, WriteResult } from '../../../shared/azure/agent-pools.js';
import { takenOver, unreadable } from '../../../shared/disruption/drain/checks.js';
import { occupantsOf } from '../../../shared/disruption/drain/occupants.js';
import { whyUnneeded } from '../../../shared/disruption/forced/detect.js';
import { isLastSource, isPinned } from '../../../shared/images/snapshots.js';
import { isTaintedFor } from '../../../shared/kubernetes/leaving.js';
import { readAround, readCluster, readPoolNodes } from '../../../shared/kubernetes/read.js';
import { hasFailed, hasFailedUpgrade, isBusy, isUpgrading, ownerOf } from '../../../shared/model/agent-pool.js';
import type { Cluster } from '../../../shared/model/cluster.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { uselessAmong } from '../../../shared/provider/agent-pools/io/reconcile.js';
import { migrationOf } from '../../../shared/provider/agent-pools/migration-tags.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import { isOrphan } from '../../../shared/state/leases.js';
import type { Ledger, MoveRecord } from '../../../shared/state/ledger.js';
import { cancelMove, sourceNames } from '../../../shared/state/moves.js';
import { arePoolWritesHeld } from '../../../shared/state/pool-hold.js';
import { type Activity, done, wait } from '../../step.js';
import { changeMove, FIRST_BACKOFF_MS, gateRefusal, holdMove, isVoluntary } from './ledger-entry.js';
import type { MoveOutcome } from './orchestrator.js';

const FIRST_POLL_MS = 3 * SECOND_MS;
const FOLLOW_POLL_MS = 10 * SECOND_MS;
const POLL_MAX_MS = 20 * SECOND_MS;
/** By then a request that was sent has made its pool busy, or never will. */
const IN_FLIGHT_MAX_MS = 3 * MINUTE_MS;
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
  const lookedAtMs = context.ports.clock.nowMs();
  if (hasLeader(move, ledger, lookedAtMs)) return wait(FOLLOW_POLL_MS);
  const pools = poolsOf(move);
  const verdicts = await Promise.all(pools.map((pool) => shrink(context, pool, move, ledger)));
  const pollMs = Math.min(FIRST_POLL_MS * (attempt + 1), POLL_MAX_MS);
  if (verdicts.includes('Going')) return wait(pollMs);

  const stopped = verdicts.find((verdict) => typeof verdict === 'object');
  await changeMove(context, move, (entry, latest) => {
    if (!stopped) entry.phase = 'Deleted';
    // No node may be given back while its machine could be on its way out.
    else if (lookedAtMs >= (entry.deletionSentAtMs ?? 0) + IN_FLIGHT_MAX_MS) {
      entry.sources = entry.sources.filter(({ pool }) => verdicts[pools.indexOf(pool)] !== 'Gone');
      cancelMove(latest, entry, stopped.obstacle, FIRST_BACKOFF_MS, lookedAtMs);
    }
  });
  return wait(stopped ? pollMs : 0);
};

function poolsOf({ sources }: MoveRecord): string[] {
  return [...new Set(sources.map(({ pool }) => pool))];
}

/** Azure reads are scarce, so of the moves that delete from one pool only the first asks, and it answers for the rest. */
function hasLeader(move: MoveRecord, { moves }: Ledger, nowMs: number): boolean {
  const [pool = '', another] = poolsOf(move);
  const earlier = moves.slice(0, moves.indexOf(move));
  return (
    !another &&
    earlier.some((each) => each.phase === 'Deleting' && !isOrphan(each, nowMs) && poolsOf(each).includes(pool))
  );
}

function noteDeleted(context: ClusterContext, pool: string, machines: readonly string[], seen: Ledger): Promise<void> {
  const gone = seen.moves.filter(
    (move) =>
      move.phase === 'Deleting' &&
      move.sources.every((source) => source.pool === pool && !machines.includes(source.node)),
  );
  return context.ledger.change(({ moves }) => {
    for (const move of moves)
      if (move.phase === 'Deleting' && gone.some(({ id }) => id === move.id)) move.phase = 'Deleted';
  });
}

async function shrink(context: ClusterContext, name: string, move: MoveRecord, ledger: Ledger): Promise<Verdict> {
  if (await context.pools.isSeenChanging(name)) return 'Going';
  const pool = await context.pools.get(name);
  if (!pool) return 'Gone';
  if (isBusy(pool) && !isUpgrading(pool)) return 'Going';
  const machines = await context.pools.machines(name);
  await noteDeleted(context, name, machines, ledger);
  const machinesOf = (each: MoveRecord): string[] => sourceNames([each]).filter((node) => machines.includes(node));
  if (machinesOf(move).length === 0) return 'Gone';
  const obstacle = poolObstacle(context, pool, move) ?? (await lastLook(context, move));
  if (obstacle) return { obstacle };
  if (arePoolWritesHeld(ledger, context.ports.clock.nowMs())) return 'Going';

  // A pool does one thing at a time, so other moves' machines go in the same operation.
  const others = ledger.moves.filter(
    (each) => each.phase === 'Deleting' && each.id !== move.id && machinesOf(each).length > 0,
  );
  const looks = await Promise.all(others.map((other) => lastLook(context, other)));
  const cleared = await commitDeletion(context, [move, ...others.filter((_, index) => !looks[index])]);
  const batch = cleared.flatMap(machinesOf);
  if (batch.length === 0) return 'Going';

  const staying = machines.filter((machine) => !batch.includes(machine));
  const result = await requestDeletion(context, pool, batch, staying, ledger);
  if (result.kind === 'Refused')
    context.log.warn(`AKS refused to delete ${batch.join(', ')}: ${result.failure.message}`);
  return 'Going';
}

/** `staying` are the pool's machines that are not in the batch. */
async function requestDeletion(
  context: ClusterContext,
  pool: FreshPool,
  batch: readonly string[],
  staying: readonly string[],
  { launches }: Ledger,
): Promise<WriteResult> {
  const { pools, installation, kubernetes } = context;
  if (staying.length === 0 && pool.system) return pools.demote(pool);
  if (!hasFailed(pool) || ownerOf(pool) !== installation) return pools.deleteMachines(pool, batch);

  // AKS may refuse to delete machines from a Failed pool, but it deletes the pool. That is the only way out while the
  // pool cannot be reconciled: after a failed upgrade, or when it lists a VM that Azure has no room for.
  const nodes = await readPoolNodes(kubernetes, pool.name);
  const isSpent = (await uselessAmong(context, staying, nodes)).length === staying.length;
  if (isSpent && hasFailedUpgrade(pool, nodes)) return pool.system ? pools.demote(pool) : pools.delete(pool);
  const result = await pools.deleteMachines(pool, batch);
  // A launch tries to reconcile its pool before it ends, and its machines may yet join.
  const isLaunching = launches.some((launch) => launch.pool === pool.name);
  if (result.kind !== 'Refused' || !isSpent || pool.system || isLaunching) return result;
  return (await holdsPin(context, pool)) ? result : pools.delete(pool);
}

/** Whether the pool is the last way to a release that a user has pinned. */
async function holdsPin(context: ClusterContext, pool: FreshPool): Promise<boolean> {
  const cluster = await readCluster(context.kubernetes, { NodePool: {}, AKSNodeClass: {} });
  if (!pool.image || !isPinned(pool.image, cluster)) return false;
  const [images, { pools }] = await Promise.all([context.images.read(), context.managedCluster()]);
  return isLastSource(pool, { images, pools, cluster, nowMs: context.ports.clock.nowMs() });
}

function poolObstacle({ installation, ports }: ClusterContext, pool: FreshPool, move: MoveRecord): string | undefined {
  // A migration's request names the pools that it empties. Of System pools it empties only those that it made.
  const isDispensable = !pool.system || migrationOf(pool) !== undefined;
  const isNamed = move.reason === 'Migrated' && !ownerOf(pool) && isDispensable && !pool.autoscaled;
  if (ownerOf(pool) !== installation && !isNamed) return `agent pool ${pool.name} is not owned by this installation`;
  if (isUpgrading(pool)) return `AKS is upgrading agent pool ${pool.name}`;
  const overdue =
    move.deletionSentAtMs !== undefined && ports.clock.nowMs() > (move.emptiedAtMs ?? 0) + DELETION_MAX_MS;
  return overdue ? `AKS has not deleted its machine: ${pool.error?.message ?? 'see the log'}` : undefined;
}

/** AKS does not drain, so this is the last chance to find a node in use. */
async function lastLook(context: ClusterContext, move: MoveRecord): Promise<string | undefined> {
  const refusal = await gateRefusal(context, move);
  const cluster = await readAround(context.kubernetes, sourceNames([move]));
  const { leaving, returned, guard } = occupantsOf(move, cluster, context.ports.clock.nowMs());
  const inUse =
    leaving.length > 0 ||
    (isVoluntary(move) && returned.length > 0) ||
    cluster.nodes.some((node) => !isTaintedFor(move.id, node));
  const doubt = move.reason === 'Deleted' ? await doubtAboutDeletion(context, move, cluster) : undefined;
  return refusal ?? doubt ?? unreadable(move, cluster) ?? guard ?? (inUse ? 'the node is in use again' : undefined);
}

/** The Node may have been deleted by AKS, in an update that showed only later. */
async function doubtAboutDeletion(
  context: ClusterContext,
  move: MoveRecord,
  cluster: Cluster,
): Promise<string | undefined> {
  return (
    takenOver(move, cluster, await context.managedCluster()) ?? whyUnneeded(move, cluster, context.ports.clock.nowMs())
  );
}

/** Returns the moves that have not been given up meanwhile, and that now cannot be for a while. */
function commitDeletion(context: ClusterContext, seen: readonly MoveRecord[]): Promise<MoveRecord[]> {
  return context.ledger.change((ledger) => {
    const moves = ledger.moves.filter(({ id, phase }) => phase === 'Deleting' && seen.some((move) => move.id === id));
    for (const move of moves) move.deletionSentAtMs = context.ports.clock.nowMs();
    return moves;
  });
}
