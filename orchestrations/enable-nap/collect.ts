import { type AgentPool, isBusy, ownerOf } from '../../shared/model/agent-pool.js';
import { counted } from '../../shared/model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { reconcilePool } from '../../shared/provider/agent-pools/io/reconcile.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { StepResult } from '../workflow/definition.js';
import type { EnableNapWorkflow } from './state.js';

const POLL_MS = 20 * SECOND_MS;
/** Long enough for a machine that is still booting to join, and be drained. */
const COLLECT_MAX_MS = 20 * MINUTE_MS;
/** Each costs two of Azure's scarce reads. */
const POOLS_PER_STEP = 8;

/** Housekeeping deletes no pool beside NAP, so the run collects Joiner's own. */
export async function collectPools(context: ClusterContext, workflow: EnableNapWorkflow): Promise<StepResult> {
  const nowMs = context.ports.clock.nowMs();
  const own = (await context.pools.list()).filter((pool) => ownerOf(pool) === context.installation);
  if (own.length === 0 || nowMs - (workflow.state.emptiedAtMs ?? nowMs) > COLLECT_MAX_MS)
    return conclude(workflow, own);
  await workflow.save((state) => Object.assign(state, { emptiedAtMs: state.emptiedAtMs ?? nowMs }));
  const empty = own.filter((pool) => pool.count === 0 && !isBusy(pool));
  for (const { name } of empty.slice(0, POOLS_PER_STEP)) {
    const pool = await context.pools.get(name);
    if (pool && ownerOf(pool) === context.installation) await reconcilePool(context, pool, { deletesIfEmpty: true });
  }
  return {
    progress: { phase: 'Collecting', message: `Deleting ${counted(own.length, 'agent pool')}` },
    waitMs: POLL_MS,
  };
}

function conclude({ state }: EnableNapWorkflow, own: readonly AgentPool[]): StepResult {
  const poolsLeft = own.map(({ name }) => name);
  const wasIdle = state.before?.napEnabled && state.total === 0 && state.emptiedAtMs === undefined;
  const leftOver = poolsLeft.length > 0 ? `. Delete these pools, which have no Node: ${poolsLeft.join(', ')}` : '';
  const message = wasIdle
    ? 'Nothing to do: NAP is on, and Joiner has no nodes'
    : `NAP provisions nodes, and Joiner only observes. Set nodeProvisioningProfile in the cluster's templates too${leftOver}`;
  const defaultNodePools = state.before?.napEnabled ? undefined : state.before?.defaultNodePools;
  return {
    end: 'succeeded',
    result: { provisioner: 'nap', drained: state.total, defaultNodePools, poolsLeft, message },
  };
}
