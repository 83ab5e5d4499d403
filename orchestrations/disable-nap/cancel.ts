import { cancelRequested } from '../../shared/disruption/io/requested.js';
import { abridged } from '../../shared/model/text.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { IN_FLIGHT_MAX_MS } from '../../shared/provider/agent-pools/io/scale-up.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { releasePoolWrites } from '../../shared/state/pool-hold.js';
import type { StepResult } from '../workflow/definition.js';
import { SETTLE_MAX_MS, settleAdditions } from './additions.js';
import { removeAdded } from './drain.js';
import { restoreNodePools } from './node-pools.js';
import { finalReport } from './report.js';
import { type MigrationWorkflow, NO_PROGRESS, working } from './state.js';

const CAUSE = 'the migration was cancelled';

/** Before the switch everything is undone. After it the pods need the fixed capacity, so the workflow just stops. */
export async function cancel(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const { phase, napWasOn, switchSentAtMs } = workflow.state;
  if (phase === 'BackingUp') return { end: 'cancelled', result: await finalReport(context, workflow, 'Undone') };
  if (phase === 'Cancelling') return undo(context, workflow);
  if (phase === 'HandingOver' || phase === 'Retiring') return stopHandOver(context, workflow);

  await context.ledger.change(releasePoolWrites);
  if (napWasOn && switchSentAtMs !== undefined) {
    const mayYetLand = context.nowMs() < switchSentAtMs + IN_FLIGHT_MAX_MS;
    const { napEnabled, state } = await context.resource.read();
    if (state === 'Updating' || (napEnabled && mayYetLand))
      return working(workflow, 'Seeing whether the mode has changed');
    if (!napEnabled) return { end: 'cancelled', result: await finalReport(context, workflow, 'Fixed') };
  } else if (napWasOn && (await wasSwitchedByHand(context))) {
    return { end: 'cancelled', result: await finalReport(context, workflow, 'Fixed') };
  }
  // The NodePools come first: pods may be waiting for a node.
  await restoreNodePools(context, workflow);
  if ((await cancelRequested(context, CAUSE)) > 0) return working(workflow, 'Cancelling the disruption of nodes');
  await workflow.save((state) => {
    if (state.phase !== 'Cancelling')
      Object.assign(state, { phase: 'Cancelling', cancelledAtMs: context.nowMs(), ...NO_PROGRESS });
  });
  return { progress: { phase: 'Cancelling', message: 'The NodePools are restored' }, waitMs: 0 };
}

/** False when Azure cannot be read, so that an outage does not keep the NodePools from being restored. */
async function wasSwitchedByHand({ resource }: ClusterContext): Promise<boolean> {
  const reading = await resource.read().catch(() => undefined);
  return reading?.state === 'Succeeded' && !reading.napEnabled;
}

async function undo(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const unrestored = await restoreNodePools(context, workflow);
  if (unrestored.length > 0) return working(workflow, `Restoring ${abridged(unrestored, 5)}`, 2 * SECOND_MS);
  const unsettled = await settleAdditions(context, workflow);
  const isInTime = context.nowMs() < (workflow.state.cancelledAtMs ?? 0) + SETTLE_MAX_MS;
  if (unsettled.length > 0 && isInTime) return working(workflow, `Waiting for agent pool ${abridged(unsettled, 5)}`);
  const outcome = await removeAdded(context, workflow);
  if (!Array.isArray(outcome)) return outcome;
  return { end: 'cancelled', result: await finalReport(context, workflow, 'Undone', outcome) };
}

async function stopHandOver(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  if ((await cancelRequested(context, CAUSE)) > 0) return working(workflow, 'Cancelling the disruption of nodes');
  return { end: 'cancelled', result: await finalReport(context, workflow, 'HandOverStopped') };
}
