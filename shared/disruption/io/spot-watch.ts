import { removeNode } from '../../kubernetes/leaving.js';
import { isUpgrading, nodesOf, ownedNodes } from '../../model/agent-pool.js';
import { messageOf } from '../../model/errors.js';
import { LABEL } from '../../model/labels.js';
import { hasNeverBeenReady, MOVE_ANNOTATION, type Node } from '../../model/node.js';
import { nodeRef } from '../../model/notice.js';
import { MINUTE_MS } from '../../model/time.js';
import { providerOf } from '../../provider/io/provider.js';
import {
  announcedEviction,
  evictionDeadlineMs,
  isSpot,
  MAINTENANCE_DEADLINE,
  maintenanceDeadlineMs,
  NOTICE_LAPSE_MS,
} from '../../state/interruptions.js';
import { announce } from '../../state/io/announce.js';
import type { ClusterContext } from '../../state/io/context.js';
import { askGate } from '../../state/io/gate.js';
import type { NodeSnapshot } from '../../state/snapshot.js';
import { recordEviction } from '../../state/spot.js';
import { enqueue } from '../../work.js';
import { isHeldByFinalizer } from '../forced/detect.js';
import { answerNotice, giveBack, noteMaintenance } from './spot-notices.js';

/** Azure reads are scarce, so a node that stays silent for longer is left to the slower chores. */
const SUSPECT_MS = 2 * MINUTE_MS;

/** Does from the Nodes alone what the events do sooner. Returns the Nodes that remain. */
export async function watchSpotNodes(context: ClusterContext, snapshot: NodeSnapshot): Promise<Node[]> {
  const { nodes, pools, nowMs } = snapshot;
  const own = ownedNodes({ ...snapshot, cluster: { nodes } });
  const warn = (error: unknown): never[] => {
    context.log.warn(`A spot node could not be seen to: ${messageOf(error)}`);
    return [];
  };
  await Promise.all([
    ...own.map((node) => answerConditions(context, node, nowMs).catch(warn)),
    ...nodes.map((node) => clearLapsedNotices(context, node, nowMs).catch(warn)),
  ]);
  const suspects = own.filter((node) => mayBeGone(node, nowMs));
  const gone = new Set<Node>();
  for (const pool of pools.filter((each) => !isUpgrading(each) && !each.stopped)) {
    const removed = await removeVanished(context, pool.name, nodesOf(pool.name, suspects)).catch(warn);
    for (const node of removed) gone.add(node);
  }
  return nodes.filter((node) => !gone.has(node));
}

/** Deletes those of a pool's spot Nodes whose machine is gone, which frees their pods. They must have been read first. */
export async function removeVanished(context: ClusterContext, pool: string, nodes: readonly Node[]): Promise<Node[]> {
  const [first] = nodes;
  if (!first || (await askGate(context, 'repair', [first.labels[LABEL.nodePool]]))) return [];
  const machines = new Set(await providerOf(context).list(pool));
  const gone = nodes.filter(({ name }) => !machines.has(name));
  if (gone.length === 0) return [];
  await context.ledger.change((ledger) => {
    for (const node of gone) recordEviction(ledger, node, context.ports.clock.nowMs());
  });
  await Promise.all(gone.map(({ name }) => removeNode(context.kubernetes, name)));
  await enqueue(context.ports, { cluster: context.settings.name, type: 'provision' });
  const message = 'Evicted: Azure has taken the spot VM back';
  await announce(
    context,
    gone.map((node) => ({ type: 'Normal', object: nodeRef(node), reason: 'Removed', message })),
  );
  return gone;
}

async function answerConditions(context: ClusterContext, node: Node, nowMs: number): Promise<void> {
  // The annotation's deadline counts too, in case the run that wrote it died before the pods had gone.
  const notice = announcedEviction(node) ?? { noticedAtMs: nowMs, deadlineMs: evictionDeadlineMs(node) ?? 0 };
  if (notice.deadlineMs > nowMs && isSpot(node)) await answerNotice(context, node.name, notice);
}

async function clearLapsedNotices(context: ClusterContext, node: Node, nowMs: number): Promise<void> {
  const isOver = (deadlineMs: number | undefined): boolean => nowMs >= (deadlineMs ?? Infinity) + NOTICE_LAPSE_MS;
  if (node.ready && isOver(evictionDeadlineMs(node))) await giveBack(context, node);
  if (node.annotations[MAINTENANCE_DEADLINE] && isOver(maintenanceDeadlineMs(node)))
    await noteMaintenance(context, node);
}

/** A move finds out about its own nodes, and its deletions are no evictions. */
function mayBeGone(node: Node, nowMs: number): boolean {
  if (node.ready || !isSpot(node) || hasNeverBeenReady(node) || node.annotations[MOVE_ANNOTATION]) return false;
  return isHeldByFinalizer(node) || nowMs - (node.readyChangedAtMs ?? 0) < SUSPECT_MS;
}
