import type { z } from 'zod';
import type { Ports } from '../../ports.js';
import { ClusterDocument } from '../../storage/document.js';
import { enqueueFor, newWorkflowId } from '../../work.js';
import {
  addWorkflow,
  instanceIdOf,
  isOrphaned,
  type NewWorkflow,
  type WorkflowRecord,
  workflowsSchema,
} from '../workflows.js';
import type { ClusterAccess } from './context.js';

/** A cluster's long workflows, oldest first. */
export class WorkflowStore {
  private readonly document: ClusterDocument<z.output<typeof workflowsSchema>>;

  constructor(ports: Ports, clusterName: string) {
    this.document = new ClusterDocument(ports, clusterName, 'runs', workflowsSchema);
  }

  async read(): Promise<WorkflowRecord[]> {
    return (await this.document.read()).runs;
  }

  change<Result>(edit: (all: WorkflowRecord[]) => Result): Promise<Result> {
    return this.document.change(({ runs }) => edit(runs));
  }
}

/** Starts a long workflow, unless one of its group is under way: `workflow` is then that one. */
export async function startWorkflow(
  access: ClusterAccess,
  request: Pick<NewWorkflow, 'type' | 'options' | 'requestedBy'>,
): Promise<{ workflow: WorkflowRecord; started: boolean }> {
  const id = newWorkflowId(access, request.type);
  const requestedAtMs = access.nowMs();
  const workflow = await access.workflows.change((all) => addWorkflow(all, { ...request, id, requestedAtMs }));
  if (workflow.id === id) await launch(access, workflow);
  return { workflow, started: workflow.id === id };
}

/** Gives each of these workflows a new orchestration. */
export async function reviveWorkflows(access: ClusterAccess, isDue = isOrphaned): Promise<void> {
  const nowMs = access.nowMs();
  const revived = await access.workflows.change((all) =>
    all
      .filter((each) => !each.ended && isDue(each, nowMs))
      .map((each) => Object.assign(each, { aliveAtMs: nowMs, revivals: each.revivals + 1 })),
  );
  await Promise.all(revived.map((workflow) => launch(access, workflow)));
}

function launch(access: ClusterAccess, workflow: WorkflowRecord): Promise<void> {
  return enqueueFor(access, workflow.type, { id: instanceIdOf(workflow) });
}
