import type { Steps } from '../flow.js';
import type { Phases } from '../workflow/orchestrator.js';
import type { UpgradeState } from './state.js';

/** One change after another, until `Rolling` finds no node left to replace and ends the workflow. */
export function* upgradeStory(workflow: Phases<UpgradeState['phase']>): Steps<void> {
  // Replaces, within the budgets, the nodes whose change is proven, and buys a canary for a change that is not.
  yield* workflow.phase('Rolling');
  // The canary takes an old node's pods and soaks. That node is kept, empty, so that they could go back.
  const verdict = yield* workflow.phase('Canary');
  // Puts the old node back in service. After a failure it also removes the canary, and fails the workflow.
  if (verdict !== 'Passed') yield* workflow.phase('RollingBack');
}
