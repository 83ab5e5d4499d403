import type { Mode, Order, StoredRun } from './orders.js';
import type { Stage } from './stage.js';

const CLUSTER = '/api/clusters/demo';
/** Accepting a blocker forces nothing, so the workflow then has to wait it out. */
const PROTECTIONS = ['ZeroBudget', 'PodDisruptionBudget', 'DoNotDisrupt', 'BarePod'];
export const BLOCKERS = {
  leavingNap: [...PROTECTIONS, 'RunningJob', 'MissingLabel', 'SpotToleration', 'NoCapacity'],
  others: [...PROTECTIONS, 'NoNodePool'],
};

/** Says whether the app accepted it. */
export function ask(stage: Stage, order: Order): Promise<boolean> {
  stage.witness.orders.note(order);
  return call(stage, 'POST', 'workflows', order);
}

export async function setMode(stage: Stage, mode: Mode): Promise<boolean> {
  const { orders } = stage.witness;
  // A call takes effect before its answer comes, and also when that is lost.
  const widens = mode === 'active' || orders.isWiderThanLast(mode);
  if (widens) orders.noteMode(mode);
  const isSet = await call(stage, 'PUT', 'mode', { mode });
  if (isSet && !widens) orders.noteMode(mode);
  return isSet;
}

export async function steer(stage: Stage, { id }: StoredRun, verb: 'pause' | 'resume' | 'cancel'): Promise<void> {
  if (verb === 'cancel') stage.witness.orders.noteCancel(id);
  if (await call(stage, 'POST', `workflows/${id}/${verb}`)) stage.count(`operator: ${verb}`);
}

export function openRuns({ witness }: Stage): StoredRun[] {
  return witness.orders.runs.filter(({ ended }) => !ended);
}

/** Now and then an operator pauses, resumes or cancels what is under way, the upgrades that the app began included. */
export async function meddle(stage: Stage): Promise<void> {
  const { dice } = stage;
  for (const run of openRuns(stage)) {
    if (run.intent === 'cancel') continue;
    if (dice.chance(0.02)) await steer(stage, run, 'cancel');
    else if (run.intent === 'pause' && dice.chance(0.3)) await steer(stage, run, 'resume');
    else if (run.intent === 'run' && dice.chance(0.05)) await steer(stage, run, 'pause');
  }
}

async function call({ witness, note }: Stage, method: string, path: string, body?: object): Promise<boolean> {
  const reply = await witness.world.http(method, `${CLUSTER}/${path}`, body);
  const { detail = '' } = (reply.body ?? {}) as { detail?: string };
  const request = `${method} ${path} ${JSON.stringify({ ...body, accept: undefined })}`;
  if (reply.status === 400) throw new Error(`${request} is malformed: ${detail}`);
  note(`an operator sends ${request}: ${reply.status} ${detail}`);
  witness.orders.refresh();
  return reply.status < 300;
}
