import { type WorkflowView, workflowView } from '../../shared/api/views.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { isLongWorkflow } from '../../shared/work.js';
import { workflowResult } from './answers.js';
import { EXIT, type ExitCode, Failure, Unanswered } from './exit.js';
import { describeProgress, renderWorkflow } from './render-workflow.js';
import type { Session } from './session.js';

const POLL_MS = 2 * SECOND_MS;
/** Longer than a deployment or a restart of the app takes. */
const MISSES_MAX = (10 * MINUTE_MS) / POLL_MS;

interface Watched {
  readonly id: string;
  /** Unknown until the app has answered. */
  readonly type?: string;
}

/** Follows a workflow until it ends or pauses, and prints it. The exit code says whether it ended as `hoped`. */
export async function watch(
  session: Session,
  watched: Watched,
  hoped: WorkflowView['status'] = 'succeeded',
): Promise<ExitCode> {
  const workflow = await follow(session, watched);
  session.print(workflow, renderWorkflow);
  if (workflow.status === 'running') session.say(`\nIt waits for you.\n${nextSteps(session, workflow, 'resume')}`);
  const { blockers = [], moves = [] } = workflowResult.safeParse(workflow.result).data ?? {};
  const fellShort = blockers.length > 0 || moves.some(({ cause }) => cause !== undefined);
  return workflow.status === hoped && !fellShort ? EXIT.ok : EXIT.no;
}

export function nextSteps(session: Session, { id, type }: Watched, verb: 'watch' | 'resume' = 'watch'): string {
  const verbs = type === undefined || isLongWorkflow(type) ? [verb, 'cancel'] : [verb];
  return verbs.map((each) => `  To ${each} it: ${session.suggest('workflows', each, id)}`).join('\n');
}

async function follow(session: Session, watched: Watched): Promise<WorkflowView> {
  const path = await session.path('workflows', watched.id);
  const signal = session.surroundings.catchInterrupt();
  let latest: WorkflowView | undefined;
  let misses = 0;
  while (!signal.aborted) {
    try {
      const workflow = await session.client.json(workflowView, path, { signal });
      if (workflow.status !== 'running' || workflow.paused) return workflow;
      if (misses > 0 || !latest || lineOf(workflow) !== lineOf(latest)) session.say(lineOf(workflow));
      latest = workflow;
      misses = 0;
    } catch (error) {
      if (signal.aborted) break;
      // Until the app has answered once, the address may simply be wrong.
      if (!(error instanceof Unanswered) || (latest ?? watched).type === undefined) throw error;
      if (++misses === 1) session.say(`warning: ${error.message}. Still trying`);
      if (misses > MISSES_MAX) {
        throw new Failure(EXIT.failed, `${error.message}\nThe workflow may still run.\n${nextSteps(session, watched)}`);
      }
    }
    await session.surroundings.sleep(POLL_MS, signal);
  }
  throw new Failure(EXIT.interrupted, `\nThe workflow goes on.\n${nextSteps(session, latest ?? watched)}`);
}

function lineOf(workflow: WorkflowView): string {
  return describeProgress(workflow) ?? 'Running';
}
