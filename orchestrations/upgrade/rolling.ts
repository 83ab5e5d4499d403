import { moveNotices } from '../../shared/disruption/consolidation/notices.js';
import { abridged, counted } from '../../shared/model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { lastBackoff } from '../../shared/state/backoff.js';
import { announce } from '../../shared/state/io/announce.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { BLOCKED_DRAIN_MS, movesFor } from '../../shared/state/moves.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { controlsOn } from '../../shared/upgrade/canary.js';
import { advanceCanary, forgetCanary, removeFailedCanaries } from '../../shared/upgrade/io/canary.js';
import { describeCanary, driftNotices, isObstacle } from '../../shared/upgrade/notices.js';
import { decideRollout, enterRollout, type Rollout } from '../../shared/upgrade/rollout.js';
import type { StepResult } from '../workflow/definition.js';
import { countDown } from '../workflow/definition.js';
import type { UpgradeState, UpgradeStep } from './state.js';

const BUSY_POLL_MS = 15 * SECOND_MS;
const IDLE_POLL_MS = MINUTE_MS;
// These keep the stored run small.
const CAUSE_LENGTH_MAX = 300;
const NODES_REPORTED_MAX = 100;

/** Replaces nodes until none is left, or a canary has started. */
export async function roll(step: UpgradeStep): Promise<StepResult> {
  const { context, workflow, snapshot, drift } = step;
  const { canary } = snapshot.images;
  if (canary)
    return {
      progress: { ...workflow.progress, phase: 'Canary', message: describeCanary(canary) },
      waitMs: 0,
      outcome: 'CanaryStarted',
    };
  await advanceCanary(context, snapshot, drift);
  if (workflow.state.halt) return { end: 'failed', error: workflow.state.halt };
  await removeFailedCanaries(context, snapshot);
  return replaceNodes(step);
}

/** Enters as many moves as the budgets allow. */
export async function replaceNodes({ context, workflow, snapshot, drift: found }: UpgradeStep): Promise<StepResult> {
  const rollout = decideRollout(snapshot, { ...workflow.options, skipped: workflow.state.failed }, found);
  const { drift, moves, stays, blocker } = rollout;
  const starts = moves.length > 0 && !blocker;
  if (starts && (await commitRollout(context, snapshot, rollout))) await announce(context, moveNotices(moves));
  await announce(context, driftNotices(rollout));
  const count = await workflow.save((state) => {
    noteObstacles(state, rollout, snapshot);
    return countDown(state, drift.length);
  });
  const report = (phase: string, message: string, waitMs = BUSY_POLL_MS): StepResult => ({
    progress: { phase, message, ...count },
    waitMs,
  });

  const canary = snapshot.images.canary ?? (starts ? rollout.canary : undefined);
  if (canary) return report('Canary', describeCanary(canary));
  const underWay = movesFor(snapshot.ledger, 'Drifted').length + (starts ? moves.length : 0);
  if (underWay > 0) return report('Rolling', `Replacing ${counted(underWay, 'node')}`);
  const waiting = [...stays.values()].find(({ code }) => code !== 'Failed' && code !== 'Halted');
  if (moves.length === 0 && !waiting) return conclude(rollout, count.done);
  return report('Waiting', `Waiting, because ${blocker ?? waiting?.message}`, IDLE_POLL_MS);
}

/** The canary and its controls are stored before the moves, so that no node tries a change unwatched. */
async function commitRollout(context: ClusterContext, snapshot: Snapshot, rollout: Rollout): Promise<boolean> {
  const { canary, moves } = rollout;
  const isOwn = await context.images.change((images) => {
    if (images.canary?.state.phase === 'AwaitingPods')
      Object.assign(images.canary.controls, controlsOn(moves[0]?.sources ?? [], snapshot));
    images.canary ??= canary;
    return !canary || images.canary === canary;
  });
  if (!isOwn) return false;
  const committed = await context.ledger.commit(snapshot, (ledger) => enterRollout(ledger, snapshot, rollout));
  if (!committed && canary) await forgetCanary(context, canary);
  return committed !== undefined;
}

/** A node fails once something has held it for 15 minutes, in a drain or before one. */
function noteObstacles(state: UpgradeState, { stays, blocker }: Rollout, { ledger, nowMs }: Snapshot): void {
  // Other moves use up quota and PodDisruptionBudgets for a while, so only what outlasts them counts.
  const isIdle = !blocker && movesFor(ledger, 'Drifted').length === 0;
  const blockedSinceMs: Record<string, number> = {};
  for (const [node, reason] of [...stays].filter(([name]) => !state.failed[name])) {
    const backoff = lastBackoff(ledger, 'node', node);
    // A drain that was blocked backs its node off for as long again. Lesser setbacks add up to that.
    const isGivenUp = reason.code === 'Resting' && backoff && backoff.untilMs - nowMs > BLOCKED_DRAIN_MS / 2;
    if (!isGivenUp && !(isIdle && isObstacle(reason) && reason.code !== 'Halted')) continue;
    const sinceMs = state.blockedSinceMs[node] ?? nowMs;
    const hasFailed = isGivenUp || nowMs - sinceMs >= BLOCKED_DRAIN_MS;
    if (!hasFailed) blockedSinceMs[node] = sinceMs;
    else state.failed[node] = (isGivenUp ? backoff.cause : reason.message).slice(0, CAUSE_LENGTH_MAX);
  }
  state.blockedSinceMs = blockedSinceMs;
}

function conclude({ stays }: Rollout, replaced: number): StepResult {
  const left = [...stays].map(([node, { message }]) => ({ node, cause: message }));
  const result = { replaced, left: left.slice(0, NODES_REPORTED_MAX) };
  if (left.length === 0) return { end: 'succeeded', result };
  const causes = left.map(({ node, cause }) => `${node}, because ${cause}`);
  const error = `${counted(left.length, 'node')} could not be upgraded: ${abridged(causes, 3, '; ')}`;
  return { end: 'failed', error, result };
}
