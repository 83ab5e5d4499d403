import { listManifests } from '../../shared/kubernetes/manifests.js';
import { LABEL } from '../../shared/model/labels.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { StepResult } from '../workflow/definition.js';
import { isEdited } from './edits.js';
import { addToBackup, holdEdits } from './node-pools.js';
import { finish, type MigrationWorkflow } from './state.js';

export async function backUp(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const { napEnabled } = await context.resource.read();
  const nodes = await context.kubernetes.list('Node', { labelSelector: LABEL.nodePool });
  const live = await listManifests(context.kubernetes);
  const canHandOver = workflow.options.handOver && live.some((each) => each.kind === 'NodePool' && isEdited(each));
  if (!napEnabled && nodes.length === 0 && !canHandOver) {
    const message = `Nothing to do: node auto-provisioning is off, and no node has the label ${LABEL.nodePool}`;
    return { end: 'succeeded', result: { outcome: 'NothingToDo', message } };
  }
  // The edits make every node of Joiner's look drifted.
  await workflow.suspend('disruption');
  await addToBackup(context, workflow, live);
  return finish(workflow, 'The NodePools are backed up', { napWasOn: napEnabled });
}

/** No new node comes from here on. Those that run are not touched. */
export async function limit(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  return (await holdEdits(context, workflow, 'limited')) ?? finish(workflow, 'Every NodePool is limited to 0');
}
