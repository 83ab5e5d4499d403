import { noteActive } from '../../../shared/disruption/drain/deadlines.js';
import type { Cluster } from '../../../shared/model/cluster.js';
import type { NodePool } from '../../../shared/model/node-pool.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import { askGate } from '../../../shared/state/io/gate.js';
import { renew } from '../../../shared/state/leases.js';
import type { Ledger, MoveRecord } from '../../../shared/state/ledger.js';
import { cancelMove, FIRST_BACKOFF_MS } from '../../../shared/state/moves.js';
import { countUnusedReplacement } from '../../../shared/state/rate-limit.js';
import { isVoluntary, policyOf } from '../../../shared/state/reasons.js';

/** Reads the ledger, and renews the move's lease on the way. */
export function holdMove(context: ClusterContext, moveId: string): Promise<{ ledger: Ledger; move?: MoveRecord }> {
  return context.ledger.change((ledger) => {
    const move = ledger.moves.find(({ id }) => id === moveId);
    renew(move, context.ports.clock.nowMs());
    return { ledger, move };
  });
}

/** Edits the move if it is still in the phase that was seen, and says whether it was. */
export function changeMove(
  context: ClusterContext,
  seen: MoveRecord,
  edit: (move: MoveRecord, ledger: Ledger) => void,
): Promise<boolean> {
  return context.ledger.change((ledger) => {
    const move = ledger.moves.find(({ id, phase }) => id === seen.id && phase === seen.phase);
    if (move) edit(move, ledger);
    return move !== undefined;
  });
}

/** Returns the move with its deadline brought up to date. To be called once the cluster has answered. */
export async function keepTime(context: ClusterContext, move: MoveRecord, cluster: Cluster): Promise<MoveRecord> {
  const { activeAtMs } = move;
  const timed = { ...move };
  noteActive(timed, cluster, context.ports.clock.nowMs());
  if (timed.activeAtMs !== activeAtMs) {
    const clock = { activeAtMs: timed.activeAtMs, outageMs: timed.outageMs };
    await changeMove(context, move, (entry) => Object.assign(entry, clock));
  }
  return timed;
}

export async function abandon(
  context: ClusterContext,
  seen: MoveRecord,
  cause: string,
  firstBackoffMs: number = FIRST_BACKOFF_MS,
): Promise<void> {
  await changeMove(context, seen, (move, ledger) => {
    cancelMove(ledger, move, cause, firstBackoffMs, context.ports.clock.nowMs());
    // A node that has to go is nearer its end for each pod that has left.
    if (isVoluntary(move) || move.workloads.length === 0)
      countUnusedReplacement(ledger, move, context.ports.clock.nowMs());
  });
}

/** A patient move waits out what would undo another. An expiry is so only while its NodePool still asks for it. */
export function isPatient(move: MoveRecord, { nodePools }: Cluster): boolean {
  const isForced = ({ name, terminationGracePeriodMs }: NodePool): boolean =>
    name === move.sources[0]?.nodePool && terminationGracePeriodMs < Infinity;
  return (
    !isVoluntary(move) ||
    (move.forceAfterMs !== undefined && (policyOf(move).force !== 'expiry' || nodePools.some(isForced)))
  );
}

export async function gateRefusal(context: ClusterContext, move: MoveRecord): Promise<string | undefined> {
  const { gate } = policyOf(move);
  const nodePools = move.sources.map(({ nodePool }) => nodePool);
  return gate && askGate(context, gate, nodePools);
}
