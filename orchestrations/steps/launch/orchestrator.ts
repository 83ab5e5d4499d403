import { MINUTE_MS } from '../../../shared/model/time.js';
import type { Flow, Steps } from '../../flow.js';

/** Each step keeps a shorter deadline of its own. This one ends a step that can reach nothing. */
const STEP_LIMIT_MS = 30 * MINUTE_MS;

export interface LaunchOutcome {
  readonly launchId: string;
  /** The nodes that became Ready. */
  readonly nodes: readonly string[];
  /** Why there are fewer than planned. */
  readonly shortfall?: string;
}

/** One operation on one agent pool, from the ledger's entry to Ready nodes. */
export function* launch(flow: Flow, { launchId }: { launchId: string }): Steps<LaunchOutcome> {
  try {
    yield* flow.until('requestNodes', { launchId }, STEP_LIMIT_MS);
    const outcome = yield* flow.until('watchLaunch', { launchId }, STEP_LIMIT_MS);
    yield* flow.until('finishLaunch', { launchId }, STEP_LIMIT_MS);
    return outcome;
  } catch (error) {
    return { launchId, nodes: [], shortfall: String(error) };
  }
}
