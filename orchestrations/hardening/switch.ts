import { HOUR_MS, SECOND_MS } from '../../shared/model/time.js';
import { updateCluster } from '../../shared/provider/agent-pools/io/update-cluster.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { observeManagedCluster } from '../../shared/state/io/managed-cluster.js';
import { progressIn, type StepResult } from '../workflow/definition.js';
import type { HardeningWorkflow } from './state.js';

const POLL_MS = 15 * SECOND_MS;
const UPDATES_MAX = 3;
const SWITCH_MAX_MS = 6 * HOUR_MS;
const UNRECORDED = 'The record of Node Hardening cannot be read or written';

const switching = progressIn('Switching', POLL_MS);

/** Sets the cluster's switch. An operator asked for it, so it asks no gate. */
export async function switchCluster(
  context: ClusterContext,
  workflow: HardeningWorkflow,
  hardened: boolean,
): Promise<StepResult> {
  const nowMs = context.ports.clock.nowMs();
  const failed = (cause: string): StepResult => ({
    end: 'failed',
    error: `Switching Node Hardening failed, because ${cause}`,
  });
  if (workflow.state.switchingSinceMs === undefined) {
    // Joiner must have seen the cluster before the switch, or it would take the pools for current.
    if (!(await observeManagedCluster(context)).hardening) throw new Error(UNRECORDED);
    await workflow.save((state) => Object.assign(state, { switchingSinceMs: nowMs }));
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
  await workflow.save((state) => Object.assign(state, { switched: true }));
  return switching('The cluster is updated', 0);
}
