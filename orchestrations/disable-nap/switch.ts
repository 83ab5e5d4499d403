import { listManifests, titleOf } from '../../shared/kubernetes/manifests.js';
import { Backup } from '../../shared/migration/io/backup.js';
import { LABEL } from '../../shared/model/labels.js';
import { abridged } from '../../shared/model/text.js';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { updateCluster } from '../../shared/provider/agent-pools/io/update-cluster.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { readAuthority, setMode } from '../../shared/state/io/gate.js';
import { releasePoolWrites } from '../../shared/state/pool-hold.js';
import type { StepResult } from '../workflow/definition.js';
import { removeAdded } from './drain.js';
import { holdEdits, restoreNodePools } from './node-pools.js';
import { finalReport } from './report.js';
import { awaitRelease, finish, forceOf, type MigrationWorkflow, pause, stalledMs, working } from './state.js';

const UPDATES_MAX = 3;
const SWITCH_MAX_MS = 6 * HOUR_MS;
/** Longer than NAP's leader lease counts as held. */
const HAND_OVER_TIMEOUT_MS = 15 * MINUTE_MS;
/** AKS does not say whether or when it removes NAP's CRDs, so the workflow watches for it this long. */
const CRD_WATCH_MS = 10 * MINUTE_MS;

/** Checks both of AKS's preconditions again, and sets the mode to `Manual`. */
export async function switchToManual(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const nowMs = context.nowMs();
  const { napEnabled } = await context.resource.read();
  if (napEnabled || !workflow.state.napWasOn) {
    const unmet = await checkPreconditions(context, workflow);
    if (unmet) {
      await context.ledger.change(releasePoolWrites);
      return unmet;
    }
  }
  if (!napEnabled && !workflow.state.napWasOn) return conclude(context, workflow);

  const update = await updateCluster(context, ({ properties }) => {
    const profile = properties.nodeProvisioningProfile as { mode?: string } | undefined;
    if (profile?.mode === 'Auto') profile.mode = 'Manual';
  });
  if (update.kind === 'Done') return conclude(context, workflow);
  if (update.kind === 'Failed') return pause(workflow, `The mode cannot be set to Manual, because ${update.cause}`);
  if (update.kind === 'Waiting') {
    const isOverdue = (await stalledMs(workflow, nowMs)) > SWITCH_MAX_MS;
    return isOverdue
      ? pause(workflow, `After six hours ${update.cause}`)
      : working(workflow, `Waiting, because ${update.cause}`);
  }
  return (await workflow.save((state) => ++state.updates)) < UPDATES_MAX
    ? working(workflow, 'AKS is updating the cluster')
    : pause(workflow, 'AKS accepts the update, but does not keep the mode Manual');
}

async function checkPreconditions(
  context: ClusterContext,
  workflow: MigrationWorkflow,
): Promise<StepResult | undefined> {
  const unheld = await holdEdits(context, workflow, 'tainted');
  if (unheld) return unheld;
  // Unparsed, so that a Node which cannot be read counts too.
  const nodes = await context.kubernetes.list('Node', { labelSelector: LABEL.nodePool });
  if (nodes.length > 0)
    return finish(workflow, `A node with the label ${LABEL.nodePool} has appeared`, {}, 'NodeAppeared');
  const live = (await listManifests(context.kubernetes)).filter(({ terminating }) => !terminating);
  const switchSentAtMs = context.nowMs();
  // A switch that failed half-way may have taken some away already.
  await workflow.save((state) => {
    const earlier = state.switchSentAtMs === undefined ? [] : state.present;
    Object.assign(state, { switchSentAtMs, present: [...new Set([...earlier, ...live.map(titleOf)])] });
  });
  return undefined;
}

async function conclude(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  if (!workflow.options.handOver) return { end: 'succeeded', result: await finalReport(context, workflow, 'Fixed') };
  const switchedAtMs = context.nowMs();
  // When somebody else has made the switch, only the backup says what there was.
  const { present, switchSentAtMs } = workflow.state;
  const backup = switchSentAtMs === undefined ? await new Backup(context, workflow.id).read() : undefined;
  const facts = { switchedAtMs, present: backup?.map(titleOf) ?? present };
  return finish(workflow, 'Node auto-provisioning is off', facts);
}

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
  const isWatching = napWasOn && context.nowMs() < switchedAtMs + CRD_WATCH_MS;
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
  const isOverdue = (await stalledMs(workflow, context.nowMs())) >= HAND_OVER_TIMEOUT_MS;
  return isOverdue ? pause(workflow, cause) : working(workflow, cause, waitMs);
}
