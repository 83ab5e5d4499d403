import pLimit from 'p-limit';
import { isBroken } from '../fleet/drift/blame.js';
import { lostTrial } from '../fleet/drift/canary.js';
import { unstampedNodes } from '../fleet/drift/detect.js';
import { driftNotices } from '../fleet/drift/report.js';
import { decideRollout } from '../fleet/drift/rollout.js';
import { TEMPLATE_HASH } from '../fleet/drift/template.js';
import { refusal } from '../fleet/modes.js';
import type { Notice } from '../fleet/notice.js';
import { AUTOMATIC, openRunOf } from '../fleet/runs.js';
import type { Survey } from '../fleet/survey.js';
import { editNode } from '../kubernetes/nodes.js';
import type { ClusterContext } from './context.js';
import { startRun } from './runs.js';

const STAMPS_AT_ONCE = 8;
const STAMPS_PER_LOOK_MAX = 200;

/** Starts an upgrade when there is a node that it could replace now. Returns what to tell of those that are out of date. */
export async function watchDrift(context: ClusterContext, survey: Survey): Promise<Notice[]> {
  // A migration edits the templates itself, and may yet restore them.
  if (survey.authority.suspension) return [];
  if (!refusal(survey.authority, 'repair')) {
    await pLimit(STAMPS_AT_ONCE).map(unstampedNodes(survey).slice(0, STAMPS_PER_LOOK_MAX), ({ node, hash }) =>
      editNode(context.kubernetes, node.name, () => ({ annotations: { [TEMPLATE_HASH]: hash } })),
    );
  }
  if (openRunOf(await context.runs.read(), 'upgrade')) return [];
  const rollout = decideRollout(survey);
  const hasCanary = survey.ledger.trial ?? lostTrial(rollout.drift, survey, (pod) => isBroken(pod, survey.nowMs));
  if (hasCanary || (rollout.moves.length > 0 && !rollout.blocker)) {
    await startRun(context, { type: 'upgrade', options: {}, requestedBy: AUTOMATIC });
  }
  return driftNotices(rollout);
}
