import { HOUR_MS } from '../../../shared/model/time.js';
import type { Flow, Steps } from '../../flow.js';

/** Each step keeps a shorter deadline of its own, except the drain of a deleted Node, which may wait for ever. */
const STEP_LIMIT_MS = HOUR_MS;
const DRAIN_LIMIT_MS = 30 * 24 * HOUR_MS;

export interface MoveOutcome {
  readonly moveId: string;
  readonly removed: readonly string[];
  /** Why the move was cancelled. */
  readonly cause?: string;
}

/** The one way out for a node. A step that finds the move cancelled does nothing, and the last one untaints. */
export function* replace(flow: Flow, { moveId }: { moveId: string }): Steps<MoveOutcome> {
  try {
    yield* flow.until('awaitReplacements', { moveId }, STEP_LIMIT_MS);
    yield* flow.until('drainNodes', { moveId }, DRAIN_LIMIT_MS);
    const outcome = yield* flow.until('deleteMachines', { moveId }, STEP_LIMIT_MS);
    yield* flow.until('finishMove', { moveId }, STEP_LIMIT_MS);
    return outcome;
  } catch (error) {
    return { moveId, removed: [], cause: String(error) };
  }
}
