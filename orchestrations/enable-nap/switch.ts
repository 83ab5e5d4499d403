import { readCluster } from '../../shared/kubernetes/read.js';
import { defaultNodePoolsFor } from '../../shared/migration/preflight/onto-nap.js';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { updateCluster } from '../../shared/provider/agent-pools/io/update-cluster.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { progressIn, type StepResult } from '../workflow/definition.js';
import type { EnableNapState, EnableNapWorkflow } from './state.js';
import { giveUp } from './stop.js';

const POLL_MS = 15 * SECOND_MS;
const UPDATES_MAX = 3;
/** Nobody launches nodes until the switch, so it must not wait long for its turn. */
const TURN_MAX_MS = 20 * MINUTE_MS;
const SWITCH_MAX_MS = 2 * HOUR_MS;

const switching = progressIn('Switching', POLL_MS);

export async function switchToAuto(context: ClusterContext, workflow: EnableNapWorkflow): Promise<StepResult> {
  const nowMs = context.ports.clock.nowMs();
  const failed = (cause: string): Promise<StepResult> => giveUp(workflow, `Switching NAP on failed, because ${cause}`);
  const { atMs, defaultNodePools } = workflow.state.before ?? (await noteBefore(context, workflow));
  await workflow.suspend('launching');
  await workflow.save((state) => Object.assign(state, { unsettledAtMs: nowMs }));

  const update = await updateCluster(context, ({ properties }) => {
    // On a cluster that has NAP, a change of defaultNodePools may delete NodePools and drain their nodes.
    if (properties.nodeProvisioningProfile?.mode === 'Auto') return;
    properties.nodeProvisioningProfile = { ...properties.nodeProvisioningProfile, mode: 'Auto', defaultNodePools };
  });
  if (update.kind === 'Failed') return failed(update.cause);
  if (update.kind === 'Waiting') {
    const isOn = (await context.managedCluster()).napEnabled || workflow.state.updates > 0;
    const isOverdue = nowMs - atMs > (isOn ? SWITCH_MAX_MS : TURN_MAX_MS);
    return isOverdue ? failed(`${update.cause} for too long`) : switching(`Waiting, because ${update.cause}`);
  }
  if (update.kind === 'Accepted') {
    const updates = await workflow.save((state) => ++state.updates);
    return updates < UPDATES_MAX
      ? switching('AKS is updating the cluster')
      : failed('AKS accepts the update, but does not keep the mode');
  }
  await workflow.save((state) => Object.assign(state, { switched: true }));
  return switching('NAP is on', 0);
}

async function noteBefore(
  context: ClusterContext,
  workflow: EnableNapWorkflow,
): Promise<NonNullable<EnableNapState['before']>> {
  const { napEnabled } = await context.resource.read();
  const cluster = await readCluster(context.kubernetes, { NodePool: {} });
  return workflow.save((state) => {
    state.before ??= {
      atMs: context.ports.clock.nowMs(),
      napEnabled,
      nodePools: cluster.nodePools.map(({ name }) => name),
      defaultNodePools: workflow.options.defaultNodePools ?? defaultNodePoolsFor(cluster),
    };
    return state.before;
  });
}
