import { SECOND_MS } from '../../shared/model/time.js';
import { advanceCanary, forgetCanary, removeFailedCanaries } from '../../shared/upgrade/io/canary.js';
import { describeCanary } from '../../shared/upgrade/notices.js';
import type { StepResult } from '../workflow/definition.js';
import { replaceNodes } from './rolling.js';
import type { UpgradeStep } from './state.js';

const POLL_MS = 5 * SECOND_MS;

/** Follows the canary to its verdict. Changes that are proven roll on meanwhile. */
export async function followCanary(step: UpgradeStep): Promise<StepResult> {
  const { context, workflow, snapshot, drift } = step;
  const canary = await advanceCanary(context, snapshot, drift);
  if (!canary) return { progress: { phase: 'Canary', message: 'The canary is over' }, waitMs: 0, outcome: 'Void' };
  const { phase } = canary.state;
  const progress = { ...workflow.progress, phase: 'Canary', message: describeCanary(canary) };
  if (phase === 'Failed' || phase === 'Void') return { progress, waitMs: 0, outcome: phase };
  if (phase !== snapshot.images.canary?.state.phase) return { progress, waitMs: 0 };
  if (phase !== 'Passed') return replaceNodes(step);
  if (snapshot.ledger.moves.some(({ held }) => held)) return { progress, waitMs: SECOND_MS };
  await forgetCanary(context, canary);
  return { progress, waitMs: 0, outcome: phase };
}

/** Waits until the old node is back in service, so that a failed canary's pods have room there. */
export async function rollBack({ context, workflow, snapshot, drift }: UpgradeStep): Promise<StepResult> {
  const canary = await advanceCanary(context, snapshot, drift);
  const message = canary ? describeCanary(canary) : (workflow.state.halt ?? 'The canary is over');
  const progress = { ...workflow.progress, phase: 'Canary', message };
  if (snapshot.ledger.moves.some(({ held }) => held) && canary && 'cause' in canary.state)
    return { progress, waitMs: POLL_MS };
  if (canary?.state.phase === 'Failed') {
    await workflow.set({ halt: message });
    if (!(await removeFailedCanaries(context, snapshot))) return { progress, waitMs: SECOND_MS };
  } else context.log.info(message);
  if (canary && 'cause' in canary.state) await forgetCanary(context, canary);
  return { progress, waitMs: 0, outcome: 'Done' };
}
