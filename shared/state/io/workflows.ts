import { enqueue, newWorkflowId } from '../../work.js';
import { instanceIdOf, type NewWorkflow, openRun, reviveSilent, type WorkflowRecord } from '../workflows.js';
import type { ClusterAccess } from './context.js';

/** Starts a procedure, unless one of its group is under way: `workflow` is then that one. */
export async function startWorkflow(
  access: ClusterAccess,
  request: Pick<NewWorkflow, 'type' | 'options' | 'requestedBy'>,
): Promise<{ workflow: WorkflowRecord; started: boolean }> {
  const id = newWorkflowId(access, request.type);
  const requestedAtMs = access.ports.clock.nowMs();
  const workflow = await access.runs.change((runs) => openRun(runs, { ...request, id, requestedAtMs }));
  if (workflow.id === id) await launch(access, workflow);
  return { workflow, started: workflow.id === id };
}

export async function reviveWorkflows(access: ClusterAccess): Promise<void> {
  const revived = await access.runs.change((runs) => reviveSilent(runs, access.ports.clock.nowMs()));
  await Promise.all(revived.map((workflow) => launch(access, workflow)));
}

function launch({ ports, settings }: ClusterAccess, workflow: WorkflowRecord): Promise<void> {
  return enqueue(ports, { cluster: settings.name, type: workflow.type, id: instanceIdOf(workflow) });
}
