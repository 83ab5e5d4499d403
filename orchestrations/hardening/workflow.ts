import { z } from 'zod';
import { HARDENING_FEATURE } from '../../shared/model/hardening.js';
import { LABEL } from '../../shared/model/labels.js';
import { abridged, counted } from '../../shared/model/text.js';
import { HOUR_MS, SECOND_MS } from '../../shared/model/time.js';
import { outdatedByHardening } from '../../shared/provider/agent-pools/hardening.js';
import { updateCluster } from '../../shared/provider/agent-pools/io/update-cluster.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { Report } from '../../shared/provisioning/plan-report.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { observeManagedCluster } from '../../shared/state/io/managed-cluster.js';
import { startWorkflow } from '../../shared/state/io/workflows.js';
import { refusal } from '../../shared/state/modes.js';
import { releasePoolWrites } from '../../shared/state/pool-hold.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { WorkflowRecord } from '../../shared/state/workflows.js';
import { findDrift } from '../../shared/upgrade/drift.js';
import { featureRefusal } from '../../shared/upgrade/hardening/commands.js';
import { hardeningImpact } from '../../shared/upgrade/hardening/impact.js';
import {
  countDown,
  progressIn,
  type StepResult,
  type Workflow,
  type WorkflowDefinition,
} from '../workflow/definition.js';
import { conclude, settingWarnings } from './conclude.js';

const options = z.strictObject({
  /** Switch although some pods would then fit on no node. */
  acceptUnschedulable: z.boolean().default(false),
});

const state = z.object({
  /** Set before the first write, whose reply may be lost. */
  switchingSinceMs: z.number().optional(),
  /** How many updates AKS has accepted. */
  updates: z.number().default(0),
  switched: z.boolean().default(false),
  /** The ids of the upgrades that it has followed. */
  upgrades: z.array(z.string()).default([]),
  /** The most nodes that were left to replace at once. */
  total: z.number().default(0),
});

type HardeningOptions = z.output<typeof options>;
type HardeningState = z.output<typeof state>;
type HardeningWorkflow = Workflow<HardeningOptions, HardeningState>;

const SWITCH_POLL_MS = 15 * SECOND_MS;
const UPDATES_MAX = 3;
const SWITCH_MAX_MS = 6 * HOUR_MS;
const UNRECORDED = 'The record of Node Hardening cannot be read or written';

const switching = progressIn('Switching', SWITCH_POLL_MS);

const REPLACE_POLL_MS = 30 * SECOND_MS;
/** How many upgrades to follow. One under way may cover other NodePools only, or end before it learns of the switch. */
const UPGRADES_MAX = 3;

/** Switches Node Hardening on or off, has Joiner's pools replaced, and verifies every Linux pool. */
export function switchHardening(hardened: boolean): WorkflowDefinition<HardeningOptions, HardeningState> {
  return {
    options,
    state,
    dryRun: (context, terms) => simulate(context, terms, hardened),
    refusals: async (context, terms) => (await simulate(context, terms, hardened)).blockers,
    advance(context, workflow) {
      if (workflow.cancelling) return cancel(context, workflow);
      return workflow.state.switched
        ? replacePools(context, workflow, hardened)
        : switchCluster(context, workflow, hardened);
    },
  };
}

/** It never switches back: the pools would keep soft eviction, and every node would have to be replaced again. */
async function cancel(context: ClusterContext, workflow: HardeningWorkflow): Promise<StepResult> {
  await context.ledger.change(releasePoolWrites);
  const upgrade = await context.workflows.change((workflows) => {
    const followed = workflows.find(({ id, ended }) => id === workflow.state.upgrades.at(-1) && !ended);
    if (followed) followed.intent = 'cancel';
    return followed?.id;
  });
  const { wire } = await context.resource.read();
  const hardened = wire.body.properties.enableNodeHardening ?? false;
  const nodes = upgrade
    ? `Workflow ${upgrade} is cancelled too. Request this workflow again to replace the remaining nodes`
    : 'No upgrade is stopped: in active mode Joiner replaces nodes that are older than a switch by itself';
  return {
    end: 'cancelled',
    result: { hardened, message: `Node Hardening stays ${hardened ? 'on' : 'off'}. ${nodes}` },
  };
}

/** What the switch would do to pods and the bill. Its blockers are also why the workflow is refused. */
async function simulate(
  context: ClusterContext,
  { acceptUnschedulable }: HardeningOptions,
  hardened: boolean,
): Promise<Report & { readonly blockers: readonly string[] }> {
  const feature = await context.featureState(HARDENING_FEATURE);
  const { wire } = await context.resource.read();
  const { cluster, market, authority, pools } = await readSnapshot(context);
  const report = hardeningImpact(cluster, market, hardened, pools);

  const switches = (wire.body.properties.enableNodeHardening ?? false) !== hardened;
  // A pod that waits already is not the switch's doing.
  const displaced = new Set(report.hardening.displaced.map(({ pod }) => pod));
  const homeless = report.unschedulable.map(({ pod }) => pod).filter((pod) => displaced.has(pod));
  const mode = refusal(authority, 'disrupt');
  const blockers = [
    feature !== undefined && feature !== 'Registered' && featureRefusal(feature, context.settings),
    !wire.preview && 'the subscription refuses the preview API, which alone has the setting',
    switches &&
      !acceptUnschedulable &&
      homeless.length > 0 &&
      `${counted(homeless.length, 'pod')} would no longer fit on any node: ${abridged(homeless, 5)}. Set acceptUnschedulable to go ahead`,
  ];
  const warnings = [
    feature === undefined &&
      `Joiner may not read the feature flag ${HARDENING_FEATURE}. If it is not registered, AKS refuses the switch`,
    mode && `Joiner's own nodes are not replaced while ${mode}`,
    ...settingWarnings(context, hardened),
  ];
  return {
    ...report,
    warnings: [...report.warnings, ...warnings.flatMap((each) => each || [])],
    blockers: blockers.flatMap((each) => each || []),
  };
}

/** Sets the cluster's switch. An operator asked for it, so it asks no gate. */
async function switchCluster(
  context: ClusterContext,
  workflow: HardeningWorkflow,
  hardened: boolean,
): Promise<StepResult> {
  const nowMs = context.nowMs();
  const failed = (cause: string): StepResult => ({
    end: 'failed',
    error: `Switching Node Hardening failed, because ${cause}`,
  });
  if (workflow.state.switchingSinceMs === undefined) {
    // Joiner must have seen the cluster before the switch, or it would take the pools for current.
    if (!(await observeManagedCluster(context)).hardening) throw new Error(UNRECORDED);
    await workflow.set({ switchingSinceMs: nowMs });
  }

  const update = await updateCluster(context, ({ properties }) => {
    if ((properties.enableNodeHardening ?? false) !== hardened) properties.enableNodeHardening = hardened;
  });
  if (update.kind === 'Failed') return failed(update.cause);
  if (update.kind === 'Waiting') {
    const overdue = nowMs - (workflow.state.switchingSinceMs ?? nowMs) > SWITCH_MAX_MS;
    return overdue ? failed(`after six hours ${update.cause}`) : switching(`Waiting, because ${update.cause}`);
  }
  // Noted at once, so that the pools created from now on count as current.
  const { hardening } = await observeManagedCluster(context);
  if (update.kind === 'Accepted') {
    const updates = await workflow.save((state) => ++state.updates);
    return updates < UPDATES_MAX
      ? switching('AKS is updating the cluster')
      : failed('AKS accepts the update, but does not keep the setting');
  }
  if (!hardening) throw new Error(UNRECORDED);
  if (hardening.enabled !== hardened) return failed('the preview API no longer shows the setting');
  await workflow.set({ switched: true });
  return switching('The cluster is updated', 0);
}

/** Has the `upgrade` workflow replace the nodes of Joiner's older pools, and follows it. */
async function replacePools(
  context: ClusterContext,
  workflow: HardeningWorkflow,
  hardened: boolean,
): Promise<StepResult> {
  const record = await context.hardening.read();
  if (record.enabled !== hardened) return { end: 'failed', error: 'Node Hardening has been switched back meanwhile' };
  const snapshot = await readSnapshot(context, 'recent');
  const replacing = (message: string, count?: object): StepResult => ({
    progress: { phase: 'Replacing', message, ...count },
    waitMs: REPLACE_POLL_MS,
  });
  if (snapshot.managedCluster.hardening?.switchedAtMs !== record.switchedAtMs)
    return replacing('Looking for older pools');

  const left = nodesToReplace(snapshot);
  if (left === 0) return conclude(context, hardened);
  const last = (await context.workflows.read()).find(({ id }) => id === workflow.state.upgrades.at(-1));
  const hasEnded = last?.ended && (last.ended.status !== 'succeeded' || workflow.state.upgrades.length >= UPGRADES_MAX);
  if (hasEnded) return conclude(context, hardened, describeEnd(last));

  const upgrade =
    last && !last.ended ? last : (await startWorkflow(context, { type: 'upgrade', options: {} })).workflow;
  const count = await workflow.save((state) => {
    if (!state.upgrades.includes(upgrade.id)) state.upgrades.push(upgrade.id);
    return countDown(state, left);
  });
  const news = upgrade.intent === 'pause' ? 'Paused' : (upgrade.progress?.message ?? 'Starting');
  return replacing(`Workflow ${upgrade.id}: ${news}`, count);
}

/** Leaves out the nodes that the mode keeps: they are reported, not waited for. */
function nodesToReplace(snapshot: Snapshot): number {
  const older = new Set(
    snapshot.pools.filter((pool) => outdatedByHardening(pool, snapshot.managedCluster)).map(({ name }) => name),
  );
  return findDrift(snapshot).filter(
    ({ node, nodePool }) =>
      older.has(node.labels[LABEL.agentPool] ?? '') && !refusal(snapshot.authority, 'disrupt', nodePool),
  ).length;
}

function describeEnd({ id, ended }: WorkflowRecord): string {
  return `workflow ${id} ${ended?.status === 'cancelled' ? 'was cancelled' : `left nodes in place. ${ended?.error ?? ''}`}`.trim();
}
