import { MINUTE_MS } from '../../shared/model/time.js';
import type { Flow, Steps } from '../flow.js';
import { carryOut } from '../steps/carry-out.js';
import type { MoveOutcome } from '../steps/replace/orchestrator.js';

/** Keeps the history short. The timer carries on from here. */
const ROUNDS_MAX = 20;
const DECISION_LIMIT_MS = 2 * MINUTE_MS;

export interface ConsolidateResult {
  readonly moves: readonly MoveOutcome[];
  readonly blockers: readonly string[];
}

/** Makes moves, as many at a time as the budgets allow, until none is worth making. */
export function* consolidate(flow: Flow, _: object): Steps<ConsolidateResult> {
  const moves: MoveOutcome[] = [];
  for (let round = 1; ; round++) {
    const { work, blockers } = yield* flow.until('decideMoves', { movesMade: moves.length }, DECISION_LIMIT_MS);
    moves.push(...(yield* carryOut(flow, work)).moves);
    if (work.moveIds.length === 0 || round === ROUNDS_MAX) return { moves, blockers };
  }
}
