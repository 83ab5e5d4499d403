import { abridged } from '../../shared/model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { readAuthority, setMode } from '../../shared/state/io/gate.js';
import type { StepResult } from '../workflow/definition.js';
import { restoreNodePools } from './node-pools.js';
import { removeAdded } from './remove-capacity.js';
import { finalReport } from './report.js';
import { awaitRelease, finish, forceOf, type MigrationWorkflow, pause, stalledMs, working } from './state.js';

/** Longer than NAP's leader lease counts as held. */
const PATIENCE_MS = 15 * MINUTE_MS;
/** AKS does not say whether or when it removes NAP's CRDs, so the run watches for it this long. */
const CRD_WATCH_MS = 10 * MINUTE_MS;

/** Gives Joiner the NodePools as they were, and the cluster. */
export async function handOver(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const unrestored = await restore(context, workflow);
  if (unrestored) return unrestored;
  const { otherProvisioners } = await readAuthority(context);
  if (otherProvisioners.length > 0)
    return waitOrPause(context, workflow, `Joiner cannot take over while ${otherProvisioners.join('; ')}`);
  const hold = await workflow.hold();
  if (hold) return { pause: `Joiner does not take over, because ${hold}. Then resume` };
  await setMode(context, 'active', `workflow ${workflow.id}`);
  return finish(workflow, 'Joiner is active');
}

/** Moves the pods from the temporary capacity to nodes of Joiner's. */
export async function removeTemporary(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const { napWasOn, switchedAtMs = 0 } = workflow.state;
  const isWatching = napWasOn && context.ports.clock.nowMs() < switchedAtMs + CRD_WATCH_MS;
  if (isWatching && (await restore(context, workflow)))
    return finish(workflow, 'The NodePools have gone again', {}, 'NodePoolsLost');
  const outcome = (await awaitRelease(workflow)) ?? (await removeAdded(context, workflow, forceOf(workflow)));
  if (!Array.isArray(outcome)) return outcome;
  if (isWatching) return working(workflow, "Watching whether AKS removes NAP's CRDs");
  return { end: 'succeeded', result: await finalReport(context, workflow, 'HandedOver', outcome) };
}

async function restore(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult | undefined> {
  const unrestored = await restoreNodePools(context, workflow, workflow.state.present);
  if (unrestored.length === 0) return undefined;
  return waitOrPause(context, workflow, `Restoring ${abridged(unrestored, 5)}`, 5 * SECOND_MS);
}

async function waitOrPause(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  cause: string,
  waitMs?: number,
): Promise<StepResult> {
  const isOverdue = (await stalledMs(workflow, context.ports.clock.nowMs())) >= PATIENCE_MS;
  return isOverdue ? pause(workflow, cause) : working(workflow, cause, waitMs);
}
