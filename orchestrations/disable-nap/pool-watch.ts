import { readPoolNodes } from '../../shared/kubernetes/read.js';
import { type AgentPool, hasFailed, isAddingNodes, isBusy } from '../../shared/model/agent-pool.js';
import { hasNeverBeenReady } from '../../shared/model/node.js';
import { HOUR_MS, MINUTE_MS } from '../../shared/model/time.js';
import { mendPool } from '../../shared/provider/agent-pools/io/reconcile.js';
import { migrationOf } from '../../shared/provider/agent-pools/migration-tags.js';
import { JOIN_DEADLINE_MS } from '../../shared/state/claims.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { type Entry, openEntries, requestAddition } from './pool-write.js';
import type { Addition, MigrationWorkflow } from './state.js';

/** After this long a pool that will not settle is left to the operator. */
export const SETTLE_MAX_MS = 2 * HOUR_MS;
const OPERATION_MAX_MS = 30 * MINUTE_MS;

/** Takes each open addition a step towards Ready nodes in a sound pool. Returns the pools that it was waiting for. */
export async function settleAdditions(context: ClusterContext, workflow: MigrationWorkflow): Promise<string[]> {
  const entries = openEntries(workflow);
  if (entries.length === 0) return [];
  // Azure reads are scarce, so one list answers for all that are under way.
  const pools = await context.pools.list();
  for (const entry of entries) {
    const { pool: name, spec } = entry.addition;
    const found = await confirmed(
      context,
      entry,
      pools.find((each) => each.name === name),
    );
    // A pool that the run created may since have been deleted, and its name taken.
    const pool = found && (!spec || migrationOf(found) === workflow.id) ? found : undefined;
    if (entry.addition.acceptedAtMs === undefined) await requestAddition(context, workflow, entry);
    else if (!pool) await entry.change({ settled: true, machines: [] });
    else if (isBusy(pool)) await abortIfStuck(context, entry, pool);
    else if (entry.addition.machines) await awaitNodes(context, workflow, entry, pool);
    else await noteMachines(context, entry, pool);
  }
  return entries.map(({ addition }) => addition.pool);
}

/** The list may be the cluster resource's copy, and older than the request. So only the pool can say that it is over. */
async function confirmed(
  context: ClusterContext,
  { addition }: Entry,
  listed?: AgentPool,
): Promise<AgentPool | undefined> {
  const isAwaited = addition.acceptedAtMs !== undefined && !addition.machines;
  return isAwaited && !(listed && isBusy(listed)) ? context.pools.get(addition.pool) : listed;
}

async function abortIfStuck(context: ClusterContext, { addition }: Entry, listed: AgentPool): Promise<void> {
  const isOurs = !addition.machines && isAddingNodes(listed) && listed.count === addition.request?.count;
  if (!isOurs || context.ports.clock.nowMs() < (addition.acceptedAtMs ?? 0) + OPERATION_MAX_MS) return;
  const pool = await context.pools.get(listed.name);
  if (pool && isAddingNodes(pool)) await context.pools.abort(pool);
}

async function noteMachines(context: ClusterContext, { addition, change }: Entry, pool: AgentPool): Promise<void> {
  const machines = await addedMachines(context, addition);
  const error = pool.error ?? { code: pool.state, message: 'AKS gave no cause' };
  await change({ machines, ...(hasFailed(pool) && { failure: { ...error, atMs: context.ports.clock.nowMs() } }) });
}

async function awaitNodes(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  entry: Entry,
  listed: AgentPool,
): Promise<void> {
  const { machines = [], acceptedAtMs = 0, failure } = entry.addition;
  const nowMs = context.ports.clock.nowMs();
  const nodes = await readPoolNodes(context.kubernetes, listed.name);
  const joined = new Set(nodes.filter((node) => !hasNeverBeenReady(node)).map(({ name }) => name));
  const missing = machines.filter((name) => !joined.has(name));
  if (missing.length > 0 && nowMs < acceptedAtMs + JOIN_DEADLINE_MS) return;
  if (missing.length > 0 && !failure) {
    const message = `${missing.length} of ${machines.length} machines did not become Ready nodes`;
    if (!(await entry.change({ failure: { code: 'NodesNotReady', message, atMs: nowMs } }))) return;
  }

  const pool = missing.length > 0 || failure ? await context.pools.get(listed.name) : undefined;
  if (pool && entry.addition.spec && (await deleteIfEmpty(context, workflow, pool.name))) return;
  // A repair that fails too lists machines of new names.
  const overdue = pool && hasFailed(pool) ? await addedMachines(context, entry.addition) : missing;
  if (pool && !(await mendPool(context, pool, overdue))) return;
  await entry.change({ settled: true });
}

async function addedMachines({ pools }: ClusterContext, { pool, request, nodes }: Addition): Promise<string[]> {
  const added = (await pools.machines(pool)).filter((name) => !request?.existing.includes(name));
  // A scale set numbers its machines upwards, so any beyond the first are of somebody's later write.
  return added.sort().slice(0, nodes);
}

/** Deletes a pool that the run created and that has no machine. Says whether it is on its way out. */
export async function deleteIfEmpty(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  name: string,
): Promise<boolean> {
  const pool = await context.pools.get(name);
  if (!pool || migrationOf(pool) !== workflow.id || pool.autoscaled || pool.stopped) return false;
  if (isBusy(pool)) return pool.state === 'Deleting' || pool.count === 0;
  if ((await context.pools.machines(name)).length > 0) return false;
  const isAtZero = pool.count === 0;
  // AKS removes whatever is above the count, so the list of machines is not taken on trust.
  if (!isAtZero && (await readPoolNodes(context.kubernetes, name)).length > 0) return false;
  const result = await (isAtZero ? context.pools.delete(pool) : context.pools.setCount(pool, 0));
  if (result.kind === 'Refused') context.log.warn(`Agent pool ${name} cannot be removed: ${result.failure.message}`);
  return result.kind !== 'Refused';
}
