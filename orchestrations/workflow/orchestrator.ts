import { HOUR_MS } from '../../shared/model/time.js';
import type { Flow, Steps } from '../flow.js';

/** Should a run take longer, housekeeping gives it a new orchestration. */
const LIMIT_MS = 30 * 24 * HOUR_MS;

/** Every procedure is this one loop, so a release can change a procedure's steps under a running instance. */
export function* runProcedure(flow: Flow, _: object): Steps<null> {
  return yield* flow.until('advanceProcedure', {}, LIMIT_MS);
}
