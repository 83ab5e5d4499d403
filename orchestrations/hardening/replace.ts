import { LABEL } from '../../shared/model/labels.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { outdatedByHardening } from '../../shared/provider/agent-pools/hardening.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { startWorkflow } from '../../shared/state/io/workflows.js';
import { refusal } from '../../shared/state/modes.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { WorkflowRecord } from '../../shared/state/workflows.js';
import { findDrift } from '../../shared/upgrade/drift.js';
import type { StepResult } from '../workflow/definition.js';
import { conclude } from './conclude.js';
import type { HardeningWorkflow } from './state.js';

const POLL_MS = 30 * SECOND_MS;
/** One that was under way may cover other NodePools only, or end before it learns of the switch. */
const UPGRADES_MAX = 3;

/** Has the `upgrade` workflow replace the nodes of Joiner's older pools, and follows it. */
export async function replacePools(
  context: ClusterContext,
  workflow: HardeningWorkflow,
  hardened: boolean,
): Promise<StepResult> {
  const record = await context.hardening.read();
  if (record.enabled !== hardened) return { end: 'failed', error: 'Node Hardening has been switched back meanwhile' };
  const snapshot = await readSnapshot(context, 'recent');
  const replacing = (message: string, count?: object): StepResult => ({
    progress: { phase: 'Replacing', message, ...count },
    waitMs: POLL_MS,
  });
  if (snapshot.managedCluster.hardening?.switchedAtMs !== record.switchedAtMs)
    return replacing('Looking for older pools');

  const left = nodesToReplace(snapshot);
  if (left === 0) return conclude(context, hardened);
  const last = await followedUpgrade(context, workflow);
  const hasEnded = last?.ended && (last.ended.status !== 'succeeded' || workflow.state.upgrades.length >= UPGRADES_MAX);
  if (hasEnded) return conclude(context, hardened, describeEnd(last));

  const upgrade =
    last && !last.ended ? last : (await startWorkflow(context, { type: 'upgrade', options: {} })).workflow;
  const total = await workflow.save((state) => {
    if (!state.upgrades.includes(upgrade.id)) state.upgrades.push(upgrade.id);
    state.total = Math.max(state.total, left);
    return state.total;
  });
  const news = upgrade.intent === 'pause' ? 'Paused' : (upgrade.progress?.message ?? 'Starting');
  return replacing(`Workflow ${upgrade.id}: ${news}`, { done: total - left, total });
}

async function followedUpgrade(
  { workflows }: ClusterContext,
  { state }: HardeningWorkflow,
): Promise<WorkflowRecord | undefined> {
  return (await workflows.read()).find(({ id }) => id === state.upgrades.at(-1));
}

/** Those that the mode keeps are reported, not waited for. */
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
