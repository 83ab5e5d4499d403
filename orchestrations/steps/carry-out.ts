import type { Work } from '../../shared/state/leases.js';
import type { Child, Flow, Steps } from '../flow.js';
import type { LaunchOutcome } from './launch/orchestrator.js';
import type { MoveOutcome } from './replace/orchestrator.js';

export interface Outcomes {
  readonly launches: readonly LaunchOutcome[];
  readonly moves: readonly MoveOutcome[];
}

/** Sees a workflow's launches and moves through, all side by side. */
export function* carryOut(flow: Flow, work: Work): Steps<Outcomes> {
  const outcomes = yield* flow.all(childrenFor(flow, work));
  return {
    launches: outcomes.filter((outcome) => 'launchId' in outcome),
    moves: outcomes.filter((outcome) => 'moveId' in outcome),
  };
}

export function childrenFor(flow: Flow, { launchIds, moveIds }: Work): Child<LaunchOutcome | MoveOutcome>[] {
  return [
    ...launchIds.map((launchId) => flow.child('launch', { launchId })),
    ...moveIds.map((moveId) => flow.child('replace', { moveId })),
  ];
}
