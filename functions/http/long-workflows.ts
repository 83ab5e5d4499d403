import type { HttpResponseInit } from '@azure/functions';
import { WORKFLOWS_BY_TYPE } from '../../orchestrations/workflows.js';
import type { WorkflowView } from '../../shared/api/views.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { startWorkflow } from '../../shared/state/io/workflows.js';
import { openWorkflowOf, type WorkflowRecord } from '../../shared/state/workflows.js';
import type { LongWorkflowType } from '../../shared/work.js';
import { noteChange } from './history.js';
import { accepted, notFound, problem, Refusal } from './problem.js';
import type { Call } from './route.js';

export const STEERING = [
  { verb: 'pause', intent: 'pause', reason: 'WorkflowPaused' },
  { verb: 'resume', intent: 'run', reason: 'WorkflowResumed' },
  { verb: 'cancel', intent: 'cancel', reason: 'WorkflowCancelled' },
] as const;

type DryRunnable = Call<unknown, { readonly dryRun: boolean }>;

export async function postLongWorkflow(
  context: ClusterContext,
  call: DryRunnable,
  type: LongWorkflowType,
  options: Record<string, unknown>,
): Promise<HttpResponseInit> {
  const definition = WORKFLOWS_BY_TYPE[type];
  if (call.body.dryRun) return { jsonBody: await definition.dryRun(context, options) };

  const isFirst = !openWorkflowOf(await context.workflows.read(), type);
  const refusals = (isFirst && (await definition.refusals?.(context, options))) || [];
  if (refusals.length > 0) return problem(409, `${type} cannot start: ${refusals.join('; ')}`);
  const { requestedBy } = call;
  const { workflow, started } = await startWorkflow(context, { type, options, requestedBy });
  if (!started) {
    if (!definition.joinable || workflow.intent === 'cancel')
      return problem(409, `Workflow ${workflow.id} is still under way.`);
    await context.workflows.change((workflows) => {
      for (const each of workflows.filter(({ id }) => id === workflow.id))
        Object.assign(each, { options, requestedBy });
    });
  }
  const message = `A workflow of type ${type} was requested, with ${JSON.stringify(options)}`;
  await noteChange(context, call, { reason: 'WorkflowRequested', message, workflow: workflow.id });
  return accepted(context, workflow.id);
}

export async function drainNode(context: ClusterContext, call: DryRunnable): Promise<HttpResponseInit> {
  const node = call.params.node ?? '';
  const { cluster } = await call.reads.snapshot(context);
  if (!cluster.nodes.some(({ name }) => name === node)) return notFound(context, 'node', node);
  return postLongWorkflow(context, call, 'drain', { node });
}

/** Pauses, resumes or cancels. The run obeys at its next turn. */
export async function steerWorkflow(
  context: ClusterContext,
  call: Call,
  { verb, intent, reason }: (typeof STEERING)[number],
): Promise<HttpResponseInit> {
  const id = call.params.id ?? '';
  const { workflow, changed } = await context.workflows.change((workflows) => {
    const workflow = workflows.find((each) => each.id === id);
    if (workflow?.ended) throw new Refusal(409, `Workflow ${id} has ended.`);
    if (workflow?.intent === 'cancel' && intent !== 'cancel')
      throw new Refusal(409, `Workflow ${id} is being cancelled.`);
    const changed = workflow !== undefined && workflow.intent !== intent;
    if (changed) Object.assign(workflow, { intent, pausedBecause: undefined });
    return { workflow, changed };
  });
  if (!workflow) return notFound(context, 'long workflow', id);
  if (changed)
    await noteChange(context, call, { reason, message: `Workflow ${id} was asked to ${verb}`, workflow: id });
  return { status: 202, jsonBody: describeWorkflow(workflow) };
}

export function describeWorkflow(workflow: WorkflowRecord): WorkflowView {
  const { id, type, options, intent, pausedBecause, progress, requestedBy, ended } = workflow;
  const common = { id, type, options, createdAt: new Date(workflow.requestedAtMs).toISOString(), requestedBy };
  if (ended) {
    const { atMs, ...outcome } = ended;
    return { ...common, ...outcome, endedAt: new Date(atMs).toISOString() };
  }
  return {
    ...common,
    status: 'running',
    paused: intent === 'pause',
    pausedBecause,
    cancelling: intent === 'cancel',
    progress,
  };
}
