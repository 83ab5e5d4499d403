import type { Steps } from '../flow.js';
import type { Phases } from '../workflow/orchestrator.js';
import type { MigrationState } from './state.js';

/** A cancel takes over from any phase: before the switch it undoes everything, and afterwards it stops. */
export function* disableNapStory(workflow: Phases<MigrationState['phase']>): Steps<void> {
  yield* workflow.phase('BackingUp');
  // No new node comes from here on, so room for the pods is bought before any is drained.
  yield* workflow.phase('Limiting');
  yield* workflow.phase('AddingCapacity');

  // AKS switches NAP off only while it has no node. Without `handOver` the workflow ends with the switch.
  do yield* workflow.phase('Draining');
  while ((yield* workflow.phase('Switching')) === 'NodeAppeared');

  // Joiner gets the NodePools as they were, and moves the pods off the fixed pools. AKS may yet remove NAP's CRDs.
  do yield* workflow.phase('HandingOver');
  while ((yield* workflow.phase('Retiring')) === 'NodePoolsLost');
}
