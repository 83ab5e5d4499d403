import { planFixedCapacity } from '../../shared/migration/fixed/capacity.js';
import { counted } from '../../shared/model/text.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { StepResult } from '../workflow/definition.js';
import { holdEdits } from './node-pools.js';
import { awaitOrders, failedOfferings, lastFailure, order } from './orders.js';
import { awaitRelease, finish, type MigrationWorkflow, working } from './state.js';

/** Adds the fixed capacity before any node is tainted, so that no pod has to wait for it. */
export async function addCapacity(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const waiting = (await holdEdits(context, workflow, 'limited')) ?? (await awaitOrders(context, workflow));
  if (waiting) return waiting;
  // The taint sets NAP's drains going, and no mode of Joiner's can hold those.
  const ready = async (): Promise<StepResult> =>
    (await awaitRelease(workflow)) ?? finish(workflow, 'The fixed capacity is Ready');
  const failure = lastFailure(workflow);
  if (workflow.state.additions.length > 0 && !failure) return ready();

  // After a failure this plans for the rest, since the nodes that did come count as room.
  const snapshot = await readSnapshot(context);
  const { marginPercent } = workflow.options;
  const { capacity, homeless } = planFixedCapacity(snapshot, {
    marginPercent,
    avoid: failedOfferings(workflow, snapshot),
  });
  if (capacity.length > 0) return order(workflow, capacity);
  // A pod that no fixed pool could ever take was an accepted blocker, and is not waited for.
  const unserved = failure ? homeless.length - planFixedCapacity(snapshot, { marginPercent }).homeless.length : 0;
  if (unserved <= 0) return ready();
  return working(workflow, `Nothing can be bought for ${counted(unserved, 'pod')} just now. ${failure}`, MINUTE_MS);
}
