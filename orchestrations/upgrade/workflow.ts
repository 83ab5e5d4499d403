import { readCluster } from '../../shared/kubernetes/read.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { reportMoves } from '../../shared/reporting/io/dry-run.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { cancelMoves, FIRST_BACKOFF_MS } from '../../shared/state/moves.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { closeTrial } from '../../shared/upgrade/canary.js';
import { type Drift, findDrift } from '../../shared/upgrade/drift.js';
import { bornOutdated, FUTILE_HALT_MS, liftHalts, noteGoal } from '../../shared/upgrade/goals.js';
import { decideRollout, driftWithin } from '../../shared/upgrade/rollout.js';
import type { StepResult, WorkflowDefinition } from '../workflow/definition.js';
import { followCanary, rememberCanary } from './canary.js';
import { rollOn } from './rolling.js';
import { options, state, type UpgradeOptions, type UpgradeState, type UpgradeWorkflow } from './state.js';

/** Replaces out-of-date nodes: a canary first, then the rest within the budgets. */
export const upgrade: WorkflowDefinition<UpgradeOptions, UpgradeState> = {
  options,
  state,
  joinable: true,

  async dryRun(context, terms) {
    const snapshot = await readSnapshot(context);
    liftHalts(snapshot.images, terms.retryRejected);
    const { drift, moves, trial, stays, blocker } = decideRollout(snapshot, terms);
    return {
      ...reportMoves(moves, snapshot, stays, []),
      drifted: drift.map(({ node, nodePool, causes }) => ({ node: node.name, nodePool: nodePool.name, causes })),
      canary: trial && {
        replaces: trial.move.sources[0]?.name,
        image: trial.record.image,
        soakSeconds: trial.record.soakMs / 1000,
      },
      blockers: blocker ? [blocker] : [],
    };
  },

  async refusals({ kubernetes }, { nodePools: named }) {
    const { nodePools } = await readCluster(kubernetes, { NodePool: {} });
    const unknown = named.filter((name) => !nodePools.some((each) => each.name === name));
    return unknown.map((name) => `NodePool ${JSON.stringify(name)} is missing or invalid`);
  },

  async advance(context, workflow) {
    if (!workflow.automatic && !workflow.state.lifted) {
      await context.images.change((images) => liftHalts(images, workflow.options.retryRejected));
      await workflow.save((latest) => Object.assign(latest, { lifted: true }));
    }
    const snapshot = await readSnapshot(context);
    await rememberCanary(context, snapshot);
    if (workflow.cancelling) return cancel(context, snapshot, workflow.options);
    const { trial } = snapshot.ledger;
    if (workflow.state.halt && !trial) return { end: 'failed', error: workflow.state.halt };
    const drift = findDrift(snapshot);
    const born = bornOutdated(drift, snapshot);
    if (born) return haltAsFutile(context, workflow, snapshot, born);
    if (!trial) return rollOn(context, workflow, { snapshot, drift });
    const news = await followCanary(context, workflow, trial, snapshot);
    return news
      ? rollOn(context, workflow, { snapshot, drift, canary: news })
      : { progress: { phase: 'Canary', message: 'The trial is over' }, waitMs: 0 };
  },
};

async function haltAsFutile(
  context: ClusterContext,
  workflow: UpgradeWorkflow,
  snapshot: Snapshot,
  born: Drift,
): Promise<StepResult> {
  const { nowMs } = snapshot;
  const halt = `a replacement would be out of date too, as ${born.node.name} is: ${born.causes.join('; ')}`;
  await context.images.change((images) =>
    noteGoal(images, born.goal, { atMs: nowMs, halt, untilMs: nowMs + FUTILE_HALT_MS }),
  );
  await workflow.save((latest) => Object.assign(latest, { halt: `The upgrade stopped, because ${halt}` }));
  await callOff(context, snapshot, born.node.name === snapshot.ledger.trial?.node ? 'Futile' : 'Void', halt);
  return { progress: { phase: 'Halting', message: 'A replacement is out of date too' }, waitMs: 0 };
}

/** What is out of date now stays so until an operator asks again, or Joiner would start over at its next look. */
async function cancel(context: ClusterContext, snapshot: Snapshot, { nodePools }: UpgradeOptions): Promise<StepResult> {
  const drift = driftWithin(nodePools, findDrift(snapshot));
  const halt = 'its upgrade was cancelled. Request an upgrade to carry on';
  await context.images.change((images) => {
    for (const goal of new Set(drift.map((each) => each.goal))) noteGoal(images, goal, { atMs: snapshot.nowMs, halt });
  });
  await callOff(context, snapshot, 'Void', 'the upgrade was cancelled');
  return { end: 'cancelled', result: { outOfDate: drift.length } };
}

/** Gives back every node whose machine is not already being deleted. */
function callOff(context: ClusterContext, snapshot: Snapshot, kind: 'Futile' | 'Void', cause: string): Promise<void> {
  return context.ledger.change((ledger) => {
    cancelMoves(ledger, 'Drifted', cause, FIRST_BACKOFF_MS, snapshot.nowMs);
    closeTrial(ledger, snapshot, { kind, cause });
  });
}
