import pLimit from 'p-limit';
import { messageOf } from '../../shared/model/errors.js';
import type { Outcome } from './report.js';
import type { Pending, Step } from './step.js';

const AT_ONCE = 8;

export function planned({ kind, name, changes, obstacle }: Step): Outcome {
  return { kind, name, changes, status: obstacle ? 'left' : 'planned', reason: obstacle };
}

/** One failure stops no other step. */
export async function applySteps(steps: readonly Step[]): Promise<Outcome[]> {
  const limit = pLimit(AT_ONCE);
  const reasons = new Map(steps.map((step) => [step, step.obstacle]));
  const attempt = <Value>(step: Step, action: () => Promise<Value>): Promise<Value | undefined> =>
    limit(action).catch((error: unknown) => void reasons.set(step, messageOf(error)));

  const pending = new Map<Step, Pending | undefined>();
  const due = steps.filter(({ obstacle }) => !obstacle);
  // A spot pool is judged by the marks on its Nodes, so the pools go first. Their operations are awaited last.
  for (const kind of ['AgentPool', 'Node', 'NodePool']) {
    const ofKind = due.filter((step) => step.kind === kind);
    await Promise.all(ofKind.map(async (step) => pending.set(step, await attempt(step, step.apply))));
  }
  await Promise.all([...pending].map(([step, finish]) => finish && attempt(step, finish)));
  return [...reasons].map(([step, reason]) => ({ ...planned(step), status: reason ? 'left' : 'released', reason }));
}
