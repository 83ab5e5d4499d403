import { isUpgrading, mayReimage, ownerOf } from '../../model/agent-pool.js';
import type { Cluster } from '../../model/cluster.js';
import { LABEL } from '../../model/labels.js';
import {
  hasOutlivedDeletion,
  isBeingDeleted,
  MOVE_ANNOTATION,
  type Node,
  TERMINATION_FINALIZER,
} from '../../model/node.js';
import type { NodePool } from '../../model/node-pool.js';
import { wantsNode } from '../../model/pod.js';
import { SECOND_MS } from '../../model/time.js';
import { isDoomed, isEvicted, isSpot, maintenanceDeadlineMs, NOTICE_LAPSE_MS } from '../../state/interruptions.js';
import type { Ledger, MoveRecord } from '../../state/ledger.js';
import { type DEPARTURE_REASONS, sourceNames } from '../../state/moves.js';
import { isRepairDue } from '../../state/repair-rules.js';
import type { SickNode } from '../../state/sick-nodes.js';
import { isInUse } from '../../upgrade/blame.js';
import type { NodeSnapshot } from '../housekeeping.js';
import { dueRepairs } from './repairs.js';

/** Most evicted VMs are simply gone. One list of their pool's machines settles that, with no move for each. */
const SETTLING_MS = 30 * SECOND_MS;

export interface ForcedDisruption {
  readonly node: Node;
  readonly reason: (typeof DEPARTURE_REASONS)[number];
  readonly forceAfterMs?: number;
  readonly deadlineMs?: number;
  readonly sickness?: SickNode;
}

export interface TemplatedSnapshot extends NodeSnapshot {
  readonly nodePools: readonly NodePool[];
}

export function isHeldByFinalizer({ deletedAtMs, finalizers }: Node): boolean {
  return deletedAtMs !== undefined && finalizers.includes(TERMINATION_FINALIZER);
}

function awaitsRemoval(node: Node): boolean {
  return isHeldByFinalizer(node) && isBeingDeleted(node);
}

/** A deletion taints the Node for good, so this one has not been looked at yet, and no earlier backoff holds it. */
function isNewlyDeleted(node: Node): boolean {
  return awaitsRemoval(node) && node.annotations[MOVE_ANNOTATION] === undefined;
}

/** While AKS may be reimaging, a deleted Node is more likely its doing than a user's. */
export function mayBeReimaging(
  node: Node,
  { pools, managedCluster }: Pick<NodeSnapshot, 'pools' | 'managedCluster'>,
): boolean {
  const pool = pools.find(({ name }) => name === node.labels[LABEL.agentPool]);
  return mayReimage(pool?.state) || mayReimage(managedCluster.state);
}

/** Needs no pods, so that every tick can ask. */
export function detectForced(ledger: Ledger, snapshot: TemplatedSnapshot): ForcedDisruption[] {
  const { nodes, pools, installation, nowMs } = snapshot;
  const moving = new Set(sourceNames(ledger.moves));
  const own = new Map(
    pools.filter((pool) => ownerOf(pool) === installation && !isUpgrading(pool)).map((pool) => [pool.name, pool]),
  );
  const isFree = (node: Node): boolean => {
    const pool = own.get(node.labels[LABEL.agentPool] ?? '');
    if (!pool || moving.has(node.name) || isOnTrial(node, ledger, nowMs) || mayJustHaveVanished(node, nowMs))
      return false;
    const backoff = ledger.restingNodes[node.name];
    if (backoff?.departing && backoff.untilMs > nowMs && !isNewlyDeleted(node)) return false;
    return awaitsRemoval(node) ? !mayBeReimaging(node, snapshot) : !pool.stopped;
  };
  const disruptions = nodes.filter(isFree).flatMap((node) => forcedDisruptionOf(node, snapshot) ?? []);
  const going = new Set(disruptions.map(({ node }) => node));
  return [...disruptions, ...dueRepairs(ledger, snapshot, (node) => isFree(node) && !going.has(node))];
}

/** Why the move's node need not go after all. */
export function whyUnneeded(move: MoveRecord, { nodes, nodePools, pods }: Cluster, nowMs: number): string | undefined {
  const node = nodes.find(({ name }) => name === move.sources[0]?.node);
  if (!node) return undefined;
  if (move.onlyIfEmpty && isInUse(node.name, pods, nowMs)) return 'it is in use now';
  if (move.reason === 'Deleted' && node.ready && hasOutlivedDeletion(node))
    return 'it has restarted since it was deleted, as after a reimage';
  const hasRestarted = (node.readyChangedAtMs ?? 0) > (move.decidedAtMs ?? Infinity);
  if (move.reason === 'Drifted' && hasRestarted && hasOutlivedDeletion(node))
    return 'it has been reimaged since it was found out of date';
  if (move.reason === 'Evicted') return node.ready ? 'its VM is running' : undefined;
  if (move.reason === 'Unhealthy') {
    // A dead node may go where one that is merely sick must stay, so its repair is judged anew.
    if (node.ready && hasRestarted && move.workloads.length === 0) return 'it is Ready again';
    const isWanted = node.annotations[MOVE_ANNOTATION] === move.id || pods.some(wantsNode);
    const isNeeded =
      (move.isUrgent && isWanted && !node.ready) || isRepairDue(node, nodePoolOf(node, nodePools), nowMs);
    return isNeeded ? undefined : 'it no longer needs repair';
  }
  if (move.reason !== 'Maintenance') return undefined;
  if (move.phase === 'Launching' && maintenanceDeadlineMs(node) === undefined) return 'the maintenance is off';
  return nowMs >= (move.deadlineMs ?? 0) + NOTICE_LAPSE_MS ? 'the maintenance is over' : undefined;
}

export function nodePoolOf({ labels }: Node, nodePools: readonly NodePool[]): NodePool | undefined {
  return nodePools.find(({ name }) => name === labels[LABEL.nodePool]);
}

/** A sick canary is the upgrade's to judge. A repair would hide the verdict. */
function isOnTrial(node: Node, { trial }: Ledger, nowMs: number): boolean {
  return trial?.node === node.name && !awaitsRemoval(node) && !isEvicted(node, nowMs);
}

function mayJustHaveVanished(node: Node, nowMs: number): boolean {
  return isSpot(node) && !node.ready && nowMs - (node.readyChangedAtMs ?? 0) < SETTLING_MS;
}

function forcedDisruptionOf(node: Node, { nodePools, nowMs }: TemplatedSnapshot): ForcedDisruption | undefined {
  if (awaitsRemoval(node)) {
    const graceMs = nodePoolOf(node, nodePools)?.terminationGracePeriodMs;
    return { node, reason: 'Deleted', forceAfterMs: Number.isFinite(graceMs) ? graceMs : undefined };
  }
  if (isEvicted(node, nowMs)) return { node, reason: 'Evicted', forceAfterMs: 0 };
  const deadlineMs = maintenanceDeadlineMs(node) ?? 0;
  const isWarned = deadlineMs > nowMs && node.ready && !isDoomed(node, nowMs);
  return isWarned ? { node, reason: 'Maintenance', deadlineMs } : undefined;
}
