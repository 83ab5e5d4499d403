import type { Work } from '../../shared/state/leases.js';
import type { Flow, Steps } from '../flow.js';
import type { LaunchOutcome } from './launch/orchestrator.js';
import type { MoveOutcome } from './replace/orchestrator.js';

export interface Outcomes {
  readonly launches: readonly LaunchOutcome[];
  readonly moves: readonly MoveOutcome[];
}

/** Sees a workflow's launches and moves through, all side by side. */
export function* carryOut(flow: Flow, { launchIds, moveIds }: Work): Steps<Outcomes> {
  const outcomes = yield* flow.all<LaunchOutcome | MoveOutcome>([
    ...launchIds.map((launchId) => flow.child('launch', { launchId })),
    ...moveIds.map((moveId) => flow.child('replace', { moveId })),
  ]);
  return {
    launches: outcomes.filter((outcome) => 'launchId' in outcome),
    moves: outcomes.filter((outcome) => 'moveId' in outcome),
  };
}
