import { measure } from '../../shared/metrics.js';
import { messageOf } from '../../shared/model/errors.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { holdSince } from '../../shared/state/control.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { AUTOMATIC, instanceIdOf, type WorkflowRecord } from '../../shared/state/workflows.js';
import { type Activity, done, wait } from '../step.js';
import { WORKFLOWS_BY_TYPE } from '../workflows.js';
import type { StepResult, Workflow, WorkflowDefinition } from './definition.js';

const PAUSED_POLL_MS = 15 * SECOND_MS;

/** Gives the run that this instance carries one turn. */
export const advanceProcedure: Activity<object, null> = async (context, { workflow: instanceId }) => {
  const nowMs = context.ports.clock.nowMs();
  const record = await context.runs.change(({ runs }) => {
    const own = runs.find((workflow) => !workflow.ended && instanceIdOf(workflow) === instanceId);
    if (own && nowMs - own.aliveAtMs >= MINUTE_MS) own.aliveAtMs = nowMs;
    return own;
  });
  if (!record) return done(null);
  if (record.intent === 'pause') return wait(PAUSED_POLL_MS);

  const definition = WORKFLOWS_BY_TYPE[record.type];
  const progress = await definition
    .advance(context, runOf(context, definition, record))
    .catch(async (error: unknown) => {
      const message = `Trying again after an error: ${messageOf(error)}`;
      await changeRun(context, record, (workflow) => {
        workflow.progress = { phase: 'Starting', ...workflow.progress, message };
      });
      throw error;
    });
  await changeRun(context, record, (workflow) => note(workflow, progress, context.ports.clock.nowMs()));
  if ('pause' in progress) context.log.warn(`Workflow ${record.id} has paused: ${progress.pause}`);
  if (!('end' in progress)) return wait('waitMs' in progress ? progress.waitMs : PAUSED_POLL_MS);
  if (progress.end === 'failed') measure(context, 'joiner_workflows_failed_total', 1, { type: record.type });
  if (progress.end === 'failed') context.log.warn(`Workflow ${record.id} failed: ${progress.error}`);
  else context.log.info(`Workflow ${record.id} ${progress.end}`);
  return done(null);
};

function runOf(
  context: ClusterContext,
  definition: WorkflowDefinition,
  record: WorkflowRecord,
): Workflow<unknown, unknown> {
  return {
    id: record.id,
    options: definition.options.parse(record.options),
    state: definition.state.parse(record.state),
    requestedAtMs: record.requestedAtMs,
    automatic: record.requestedBy === AUTOMATIC,
    cancelling: record.intent === 'cancel',
    hold: async () => holdSince(await context.control.read(), context.settings.mode, record.requestedAtMs),
    suspend: (suspends) => changeRun(context, record, (workflow) => Object.assign(workflow, { suspends })),
    save: (edit) =>
      context.runs.change(({ runs }) => {
        const workflow = runs.find(({ id, ended }) => id === record.id && !ended);
        if (!workflow) throw new Error(`Workflow ${record.id} has ended`);
        workflow.state = definition.state.parse(workflow.state);
        return edit(workflow.state);
      }),
  };
}

function changeRun(
  context: ClusterContext,
  seen: WorkflowRecord,
  edit: (workflow: WorkflowRecord) => void,
): Promise<void> {
  return context.runs.change(({ runs }) => {
    const workflow = runs.find(({ id, ended }) => id === seen.id && !ended);
    if (workflow) edit(workflow);
  });
}

function note(workflow: WorkflowRecord, progress: StepResult, nowMs: number): void {
  if ('progress' in progress) workflow.progress = progress.progress;
  else if ('end' in progress) {
    const { end: status, ...outcome } = progress;
    Object.assign(workflow, { ended: { atMs: nowMs, status, ...outcome }, state: {} });
  } else if (workflow.intent === 'run') Object.assign(workflow, { intent: 'pause', pausedBecause: progress.pause });
}
