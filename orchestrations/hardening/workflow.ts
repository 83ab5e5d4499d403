import type { ClusterContext } from '../../shared/state/io/context.js';
import { releasePoolWrites } from '../../shared/state/pool-hold.js';
import type { StepResult, WorkflowDefinition } from '../workflow/definition.js';
import { simulate } from './checks.js';
import { replacePools } from './replace.js';
import { type HardeningOptions, type HardeningState, type HardeningWorkflow, options, state } from './state.js';
import { switchCluster } from './switch.js';

/** Switches Node Hardening on or off, has Joiner's pools replaced, and verifies every Linux pool. */
export function switchHardening(hardened: boolean): WorkflowDefinition<HardeningOptions, HardeningState> {
  return {
    options,
    state,
    dryRun: (context, terms) => simulate(context, terms, hardened),
    refusals: async (context, terms) => (await simulate(context, terms, hardened)).blockers,
    advance(context, workflow) {
      if (workflow.cancelling) return cancel(context, workflow);
      return workflow.state.switched
        ? replacePools(context, workflow, hardened)
        : switchCluster(context, workflow, hardened);
    },
  };
}

/** It never switches back: the pools would keep soft eviction, and every node would have to be replaced again. */
async function cancel(context: ClusterContext, workflow: HardeningWorkflow): Promise<StepResult> {
  await context.ledger.change(releasePoolWrites);
  const upgrade = await context.workflows.change((workflows) => {
    const followed = workflows.find(({ id, ended }) => id === workflow.state.upgrades.at(-1) && !ended);
    if (followed) followed.intent = 'cancel';
    return followed?.id;
  });
  const { wire } = await context.resource.read();
  const hardened = wire.body.properties.enableNodeHardening ?? false;
  const nodes = upgrade
    ? `Workflow ${upgrade} is cancelled too. Request this workflow again to replace the remaining nodes`
    : 'No upgrade is stopped: in active mode Joiner replaces nodes that are older than a switch by itself';
  return {
    end: 'cancelled',
    result: { hardened, message: `Node Hardening stays ${hardened ? 'on' : 'off'}. ${nodes}` },
  };
}
