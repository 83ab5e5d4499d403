import { MINUTE_MS } from '../../shared/model/time.js';
import type { Flow, Steps } from '../flow.js';
import { carryOut, type Outcomes } from '../steps/carry-out.js';

const STEP_LIMIT_MS = MINUTE_MS;

/** Tidies up, then takes on deleted Nodes and whatever dead workflows have left. */
export function* housekeep(flow: Flow, _: object): Steps<Outcomes & { chores: readonly string[] }> {
  const chores = yield* flow.until('sweep', {}, STEP_LIMIT_MS);
  const work = yield* flow.until('takeOnWork', {}, STEP_LIMIT_MS);
  return { chores, ...(yield* carryOut(flow, work)) };
}
