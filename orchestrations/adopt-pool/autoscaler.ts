import type { FreshPool, WriteResult } from '../../shared/azure/agent-pools.js';
import { autoscalerOf, withAutoscaler } from '../../shared/azure/pool-template.js';
import { cancelRequested } from '../../shared/disruption/io/requested.js';
import { whyUnadoptable } from '../../shared/migration/adopt.js';
import type { AutoscalerBounds } from '../../shared/model/agent-pool.js';
import { hasFailed, isBusy } from '../../shared/model/agent-pool.js';
import { SECOND_MS } from '../../shared/model/time.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { progressIn, type StepResult } from '../workflow/definition.js';
import type { AdoptWorkflow } from './state.js';

const POLL_MS = 10 * SECOND_MS;

export async function takeOver(context: ClusterContext, workflow: AdoptWorkflow): Promise<StepResult> {
  const name = workflow.options.pool;
  const progress = progressIn('TakingOver', POLL_MS);
  const pool = await context.pools.get(name);
  if (!pool) return { end: 'failed', error: `Agent pool ${name} is gone` };
  if (isBusy(pool)) return progress(`Waiting, because agent pool ${name} is ${pool.state}`);
  const obstacle = whyUnadoptable(pool);
  if (obstacle) return { pause: obstacle };
  const autoscaler = autoscalerOf(pool);
  if (!autoscaler) {
    // Consolidation would take the pool's free room for a reason to remove the replacements.
    await workflow.suspend('disruption');
    await workflow.save((state) => Object.assign(state, { takenOver: true }));
    return progress('The autoscaler is off', 0);
  }
  await workflow.save((state) => Object.assign(state, { autoscaler }));
  const result = await setAutoscaler(context, pool, undefined);
  if (result.kind !== 'Refused') return progress('Turning the autoscaler off');
  return { end: 'failed', error: `AKS refused to turn off the autoscaler of ${name}: ${result.failure.message}` };
}

/** The autoscaler must not come back while a machine of its pool is being deleted. */
export async function giveBack(context: ClusterContext, workflow: AdoptWorkflow): Promise<StepResult> {
  const name = workflow.options.pool;
  const { autoscaler } = workflow.state;
  const progress = progressIn('Restoring', POLL_MS);
  const cancelled = (message: string): StepResult => ({
    end: 'cancelled',
    result: { pool: name, autoscaler, message },
  });
  if ((await cancelRequested(context, `workflow ${workflow.id} was cancelled`)) > 0)
    return progress('Giving nodes back');
  if (!autoscaler) return cancelled(`The autoscaler setting of ${name} is as it was`);
  const pool = await context.pools.get(name);
  if (!pool) return cancelled(`Agent pool ${name} is gone`);
  if (isBusy(pool)) return progress(`Waiting, because agent pool ${name} is ${pool.state}`);
  if (pool.autoscaled)
    return cancelled(`The cluster autoscaler is in charge of ${name}. Nodes that Joiner launched stay`);

  const failed = (cause: string): StepResult => ({
    end: 'failed',
    error: `The autoscaler of ${name} is still off, because ${cause}. Run az aks nodepool update --name ${name} --enable-cluster-autoscaler --min-count ${autoscaler.minCount} --max-count ${autoscaler.maxCount}`,
    result: { pool: name, autoscaler },
  });
  // Any write would resume the operation that failed, and that may be an upgrade.
  if (hasFailed(pool)) return failed(`the pool is ${pool.state}`);
  const result = await setAutoscaler(context, pool, autoscaler);
  return result.kind === 'Refused'
    ? failed(`AKS refused: ${result.failure.message}`)
    : progress('Turning the autoscaler on');
}

/** The autoscaler resizes the scale set behind the pool's ETag, so the machines are counted last. */
async function setAutoscaler(
  { pools }: ClusterContext,
  pool: FreshPool,
  bounds: AutoscalerBounds | undefined,
): Promise<WriteResult> {
  const machines = await pools.machines(pool.name);
  return pools.setCount(withAutoscaler(pool, bounds), Math.max(pool.count, machines.length));
}
