import type { HttpResponseInit } from '@azure/functions';
import type { DurableOrchestrationStatus } from 'durable-functions';
import { z } from 'zod';
import type { WorkflowView } from '../../shared/api/views.js';
import { compareText } from '../../shared/model/collections.js';
import { HOUR_MS } from '../../shared/model/time.js';
import { dryRun } from '../../shared/reporting/io/dry-run.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { findRequest, recordRequest } from '../../shared/state/io/requests.js';
import {
  enqueue,
  isLongWorkflow,
  LONG_WORKFLOW_TYPES,
  newWorkflowId,
  SHORT_WORKFLOW_TYPES,
  WORKFLOW_ID,
} from '../../shared/work.js';
import { findInstance } from '../instances.js';
import { noteChange } from './history.js';
import { describeWorkflow, postLongWorkflow } from './long-workflows.js';
import { accepted, notFound } from './problem.js';
import type { WorkflowRequest } from './requests.js';
import type { Call } from './route.js';

const SHORT_ONES_LISTED_MAX = 20;

const instanceInput = z.object({ cluster: z.string() });

const STATUS: Readonly<Record<string, WorkflowView['status']>> = {
  Completed: 'succeeded',
  Failed: 'failed',
  Canceled: 'cancelled',
  Terminated: 'cancelled',
};

export async function postWorkflow(
  context: ClusterContext,
  call: Call<unknown, WorkflowRequest>,
): Promise<HttpResponseInit> {
  const { type, dryRun: isDry, ...options } = call.body;
  if (isLongWorkflow(type)) return postLongWorkflow(context, call, type, options);
  if (isDry) return { jsonBody: await dryRun(context, type) };

  const id = newWorkflowId(context, type);
  await recordRequest(context, id, type);
  await enqueue(context.ports, { cluster: context.settings.name, type, id });
  const message = `A workflow of type ${type} was requested`;
  await noteChange(context, call, { reason: 'WorkflowRequested', message, workflow: id });
  return accepted(context, id);
}

export async function listWorkflows(context: ClusterContext, { reads, durable }: Call): Promise<HttpResponseInit> {
  const [workflows, instances] = await Promise.all([context.workflows.read(), reads.recentInstances(durable())]);
  const short = instances
    .filter((instance) => SHORT_WORKFLOW_TYPES.some((type) => type === instance.name) && isOf(context, instance))
    .map(describeInstance)
    .sort(newestFirst)
    .slice(0, SHORT_ONES_LISTED_MAX);
  return { jsonBody: { workflows: [...workflows.map(describeWorkflow), ...short].sort(newestFirst) } };
}

export async function getWorkflow(context: ClusterContext, { params, durable }: Call): Promise<HttpResponseInit> {
  const id = params.id ?? '';
  const unknown = notFound(context, 'workflow', id);
  if (!WORKFLOW_ID.test(id)) return unknown;
  // The id names the type, and so where the workflow is kept.
  if (LONG_WORKFLOW_TYPES.some((type) => id.startsWith(`${context.settings.name}-${type}-`))) {
    const record = (await context.workflows.read()).find((each) => each.id === id);
    return record ? { jsonBody: describeWorkflow(record) } : unknown;
  }

  // The record goes only after the instance exists, so in this order one of them is found.
  const queued = await findRequest(context, id);
  const instance = await findInstance(durable(), id);
  if (instance && isOf(context, instance)) return { jsonBody: describeInstance(instance) };
  if (!queued) return unknown;
  const lost = context.ports.clock.nowMs() - queued.requestedAtMs > HOUR_MS;
  const state = lost
    ? { status: 'failed', error: 'It never started. Look in the dead-letter queue.' }
    : { status: 'running' };
  return { jsonBody: { id, type: queued.type, ...state, createdAt: new Date(queued.requestedAtMs) } };
}

function isOf({ settings }: ClusterContext, { input }: DurableOrchestrationStatus): boolean {
  return instanceInput.safeParse(input).data?.cluster === settings.name;
}

function describeInstance(instance: DurableOrchestrationStatus): WorkflowView {
  const status = STATUS[instance.runtimeStatus] ?? 'running';
  return {
    id: instance.instanceId,
    type: instance.name,
    status,
    createdAt: new Date(instance.createdTime).toISOString(),
    endedAt: status === 'running' ? undefined : new Date(instance.lastUpdatedTime).toISOString(),
    [status === 'failed' ? 'error' : 'result']: instance.output ?? undefined,
  };
}

function newestFirst(a: WorkflowView, b: WorkflowView): number {
  return compareText(b.createdAt, a.createdAt);
}
