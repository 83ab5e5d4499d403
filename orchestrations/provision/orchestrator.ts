import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import type { Flow, Steps } from '../flow.js';
import { carryOut, type Outcomes } from '../steps/carry-out.js';

/** A batch closes when no pod has come for this long. */
export const BATCH_IDLE_MS = SECOND_MS;
const BATCH_MAX_MS = 10 * SECOND_MS;
const DECISION_LIMIT_MS = 2 * MINUTE_MS;

export function* provision(flow: Flow, { isSettled }: { isSettled?: boolean }): Steps<Outcomes & { summary: string }> {
  if (!isSettled) yield* batch(flow);
  const { summary, work } = yield* flow.until('decideLaunches', {}, DECISION_LIMIT_MS);
  return { summary, ...(yield* carryOut(flow, work)) };
}

/** Waits until no more pods arrive. A rollout creates them over several seconds, and one plan for all is cheaper. */
function* batch(flow: Flow): Steps<void> {
  const closesAtMs = flow.nowMs() + BATCH_MAX_MS;
  for (let before = -1, notBeforeMs = 0; flow.nowMs() < closesAtMs; ) {
    const count = yield* flow.until('countUnboundPods', { notBeforeMs }, DECISION_LIMIT_MS);
    if (count <= before) return;
    before = count;
    notBeforeMs = flow.nowMs() + BATCH_IDLE_MS;
    yield* flow.sleep(BATCH_IDLE_MS);
  }
}
