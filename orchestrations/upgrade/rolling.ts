import { moveNotices } from '../../shared/disruption/consolidation/notices.js';
import { abridged, counted } from '../../shared/model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { announce } from '../../shared/state/io/announce.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { BLOCKED_DRAIN_MS } from '../../shared/state/moves.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { lostTrial } from '../../shared/upgrade/canary.js';
import type { Drift } from '../../shared/upgrade/drift.js';
import { driftNotices, isObstacle } from '../../shared/upgrade/notices.js';
import { commitRollout, decideRollout, type Rollout } from '../../shared/upgrade/rollout.js';
import { wake } from '../../shared/work.js';
import type { StepResult } from '../workflow/definition.js';
import type { UpgradeState, UpgradeWorkflow } from './state.js';

const BUSY_POLL_MS = 15 * SECOND_MS;
const IDLE_POLL_MS = MINUTE_MS;
// These keep the stored run small.
const CAUSE_LENGTH_MAX = 300;
const NODES_REPORTED_MAX = 100;

interface Look {
  readonly snapshot: Snapshot;
  readonly drift: readonly Drift[];
  /** How the canary is doing, while there is one. */
  readonly canary?: string;
}

/** Enters as many moves as the budgets allow. Housekeeping carries them out, so a slow drain holds up no other. */
export async function rollOn(context: ClusterContext, workflow: UpgradeWorkflow, look: Look): Promise<StepResult> {
  const { snapshot, canary } = look;
  const lost = lostTrial(look.drift, snapshot);
  if (lost) await context.ledger.change((ledger) => (ledger.trial ??= lost));
  const rollout = decideRollout(snapshot, { ...workflow.options, skipped: workflow.state.failed }, look.drift);
  const { drift, moves, stays, blocker } = rollout;
  const starts = moves.length > 0 && !blocker && !lost;
  if (starts && (await context.ledger.change((ledger) => commitRollout(ledger, snapshot, rollout)))) {
    await wake(context, 'housekeep');
    await announce(context, moveNotices(moves));
  }
  await announce(context, driftNotices(rollout));
  const { total } = await workflow.save((state) => noteObstacles(state, rollout, snapshot));

  const replaced = total - drift.length;
  const underWay = snapshot.ledger.moves.filter(({ reason }) => reason === 'Drifted').length;
  const isBusy = starts || underWay > 0 || canary !== undefined;
  const waiting = [...stays.values()].filter(({ code }) => code !== 'Failed' && code !== 'Halted');
  if (!isBusy && moves.length === 0 && waiting.length === 0) return conclude(rollout, replaced);
  const message =
    canary ??
    (isBusy
      ? `Replacing ${counted(underWay + moves.length, 'node')}`
      : `Waiting, because ${blocker ?? waiting[0]?.message}`);
  const phase = canary || (starts && rollout.trial) ? 'Canary' : isBusy ? 'Rolling' : 'Waiting';
  return { progress: { phase, message, done: replaced, total }, waitMs: isBusy ? BUSY_POLL_MS : IDLE_POLL_MS };
}

/** A node fails once something has held it for 15 minutes, in a drain or before one. */
function noteObstacles(
  state: UpgradeState,
  { drift, stays, blocker }: Rollout,
  { ledger, nowMs }: Snapshot,
): UpgradeState {
  state.total = Math.max(state.total, drift.length);
  // Other moves use up quota and PodDisruptionBudgets for a while, so only what outlasts them counts.
  const isIdle = !blocker && !ledger.moves.some(({ reason }) => reason === 'Drifted');
  const blockedSinceMs: Record<string, number> = {};
  for (const [node, reason] of [...stays].filter(([name]) => !state.failed[name])) {
    const rest = ledger.restingNodes[node];
    // A drain that was blocked rests its node for as long again. Lesser setbacks add up to that.
    const isGivenUp = reason.code === 'Resting' && rest && rest.untilMs - nowMs > BLOCKED_DRAIN_MS / 2;
    if (!isGivenUp && !(isIdle && isObstacle(reason) && reason.code !== 'Halted')) continue;
    const sinceMs = state.blockedSinceMs[node] ?? nowMs;
    const hasFailed = isGivenUp || nowMs - sinceMs >= BLOCKED_DRAIN_MS;
    if (!hasFailed) blockedSinceMs[node] = sinceMs;
    else state.failed[node] = (isGivenUp ? rest.cause : reason.message).slice(0, CAUSE_LENGTH_MAX);
  }
  return Object.assign(state, { blockedSinceMs });
}

function conclude({ stays }: Rollout, replaced: number): StepResult {
  const left = [...stays].map(([node, { message }]) => ({ node, cause: message }));
  const result = { replaced, left: left.slice(0, NODES_REPORTED_MAX) };
  if (left.length === 0) return { end: 'succeeded', result };
  const causes = abridged(
    left.map(({ node, cause }) => `${node}, because ${cause}`),
    3,
    '; ',
  );
  return { end: 'failed', error: `${counted(left.length, 'node')} could not be upgraded: ${causes}`, result };
}
