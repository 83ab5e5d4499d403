import { parsePoolTemplate } from '../../shared/azure/pool-template.js';
import { type Adoption, simulateAdoption } from '../../shared/migration/adopt.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { WorkflowDefinition } from '../workflow/definition.js';
import { giveBack, takeOver } from './autoscaler.js';
import { drainPool } from './drain.js';
import { type AdoptOptions, type AdoptState, options, state } from './state.js';

/** Takes a user pool from the cluster autoscaler, and moves its pods to nodes of Joiner's. */
export const adoptPool: WorkflowDefinition<AdoptOptions, AdoptState> = {
  options,
  state,
  dryRun,
  refusals: async (context, terms) => (await dryRun(context, terms)).blockers,
  advance(context, workflow) {
    if (workflow.cancelling) return giveBack(context, workflow);
    return workflow.state.takenOver ? drainPool(context, workflow) : takeOver(context, workflow);
  },
};

async function dryRun(context: ClusterContext, { pool: name, accept }: AdoptOptions): Promise<Adoption> {
  const pool = await context.pools.get(name);
  return simulateAdoption(await readSnapshot(context), { name, accept, template: pool && parsePoolTemplate(pool) });
}
