import pLimit from 'p-limit';
import { tellCluster } from '../../images/io/releases.js';
import { setVerdict } from '../../images/verdicts.js';
import { editNode } from '../../kubernetes/nodes.js';
import type { Notice } from '../../model/notice.js';
import { TEMPLATE_HASH } from '../../provider/template-hash.js';
import { readSnapshot } from '../../provisioning/io/snapshot.js';
import type { ClusterContext } from '../../state/io/context.js';
import { startWorkflow } from '../../state/io/workflows.js';
import { refusal } from '../../state/modes.js';
import type { Snapshot } from '../../state/snapshot.js';
import { AUTOMATIC, openWorkflowOf } from '../../state/workflows.js';
import { notReady } from '../blame.js';
import { nextState } from '../canary.js';
import { type Drift, findDrift, unstampedNodes } from '../drift.js';
import { driftNotices } from '../notices.js';
import { failedCanaries, lateVerdicts } from '../rollback.js';
import { decideRollout } from '../rollout.js';
import { removeFailedCanaries } from './canary.js';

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
  await judgeUnprovenImages(context, snapshot);
  if (openWorkflowOf(await context.workflows.read(), 'upgrade')) return [];
  if (failedCanaries(snapshot).length > 0) await removeFailedCanaries(context, await readSnapshot(context));
  const drift = findDrift(snapshot);
  const rollout = decideRollout(snapshot, {}, drift);
  if (needsWorkflow(snapshot, drift) || (rollout.moves.length > 0 && !rollout.blocker))
    await startWorkflow(context, { type: 'upgrade', options: {}, requestedBy: AUTOMATIC });
  return driftNotices(rollout);
}

/** A canary needs a workflow to move it on. One whose upgrade was cancelled gets that only if it fails. */
function needsWorkflow(snapshot: Snapshot, drift: readonly Drift[]): boolean {
  const { canary } = snapshot.images;
  if (!canary)
    return (
      snapshot.ledger.trial !== undefined ||
      snapshot.ledger.moves.some(({ held, phase }) => held && phase !== 'Abandoned')
    );
  return canary.state.phase !== 'Unattended' || nextState(canary, drift, snapshot).phase === 'Failed';
}

async function judgeUnprovenImages(context: ClusterContext, snapshot: Snapshot): Promise<void> {
  for (const { image, blamed } of lateVerdicts(snapshot)) {
    const terms = blamed && { cause: notReady(blamed), canaries: [blamed.nodeName ?? ''] };
    await context.images.change((images) => {
      if (images.images[image]?.unproven) setVerdict(images, image, terms ? 'rejected' : 'approved', terms);
    });
    const message = `Image ${image} is rejected, because ${terms?.cause}`;
    if (terms) await tellCluster(context, { type: 'Warning', reason: 'ImageRejected', message });
  }
}
