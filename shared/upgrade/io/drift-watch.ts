import pLimit from 'p-limit';
import { editNode } from '../../kubernetes/nodes.js';
import type { Notice } from '../../model/notice.js';
import { TEMPLATE_HASH } from '../../provider/template-hash.js';
import type { ClusterContext } from '../../state/io/context.js';
import { startWorkflow } from '../../state/io/workflows.js';
import { refusal } from '../../state/modes.js';
import type { Snapshot } from '../../state/snapshot.js';
import { AUTOMATIC, openWorkflowOf } from '../../state/workflows.js';
import { isBroken } from '../blame.js';
import { lostTrial } from '../canary.js';
import { unstampedNodes } from '../drift.js';
import { driftNotices } from '../notices.js';
import { decideRollout } from '../rollout.js';

const STAMPS_AT_ONCE = 8;
const STAMPS_PER_TICK_MAX = 200;

/** Starts an upgrade when there is a node that it could replace now. Returns what to tell of those that are out of date. */
export async function watchDrift(context: ClusterContext, snapshot: Snapshot): Promise<Notice[]> {
  // A migration edits the templates itself, and may yet restore them.
  if (snapshot.authority.suspension) return [];
  if (!refusal(snapshot.authority, 'repair')) {
    await pLimit(STAMPS_AT_ONCE).map(unstampedNodes(snapshot).slice(0, STAMPS_PER_TICK_MAX), ({ node, hash }) =>
      editNode(context.kubernetes, node.name, () => ({ annotations: { [TEMPLATE_HASH]: hash } })),
    );
  }
  if (openWorkflowOf(await context.runs.read(), 'upgrade')) return [];
  const rollout = decideRollout(snapshot);
  const hasCanary = snapshot.ledger.trial ?? lostTrial(rollout.drift, snapshot, (pod) => isBroken(pod, snapshot.nowMs));
  if (hasCanary || (rollout.moves.length > 0 && !rollout.blocker)) {
    await startWorkflow(context, { type: 'upgrade', options: {}, requestedBy: AUTOMATIC });
  }
  return driftNotices(rollout);
}
