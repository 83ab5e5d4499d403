// The one protocol by which machines are added to an agent pool. state/scale-up.ts has its phases.

import type { FreshPool, Operation, WriteResult } from '../../../azure/agent-pools.js';
import { isOverBudget } from '../../../azure/pacing.js';
import { readPoolNodes } from '../../../kubernetes/read.js';
import { type AgentPool, hasFailed, isBusy } from '../../../model/agent-pool.js';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../model/time.js';
import type { ClusterContext } from '../../../state/io/context.js';
import type { AcceptedScaleUp, ScaleUp } from '../../../state/scale-up.js';

/** By then a request that was sent has taken effect, or never will. */
export const IN_FLIGHT_MAX_MS = 3 * MINUTE_MS;
/** Azure forgets an operation in the end. After this long the pool speaks for it. */
const OPERATION_KEPT_MS = HOUR_MS;

/** A scale-up, as its owner stores it. */
export interface Order {
  readonly pool: string;
  readonly nodes: number;
  readonly request?: ScaleUp;
  /** Set for a pool that others write to as well. It tells whether the pool shows the signature of this very request. */
  isSigned?(pool: FreshPool, request: ScaleUp): boolean;
}

export interface Sender<Veto> {
  /** Why nothing is to be sent to the pool as it is now. */
  veto(): Promise<Veto | undefined>;
  /** Stores the request unless another run has changed it, and says whether it did. */
  commit(request: ScaleUp | undefined): Promise<boolean>;
  send(count: number): Promise<WriteResult | Veto>;
}

/** `Unfit`: the nodes must come from another pool. */
export type Answer =
  WriteResult | { readonly kind: 'Wait'; readonly waitMs: number } | { readonly kind: 'Unfit'; readonly cause: string };

/** Takes an order one step towards `Accepted`. `pool` is fresh from Azure, and absent if the write is to create it. */
export async function requestScaleUp<Veto>(
  context: ClusterContext,
  order: Order,
  pool: FreshPool | undefined,
  sender: Sender<Veto>,
): Promise<Answer | Veto> {
  const { request: earlier, isSigned } = order;
  if (pool && earlier && wasApplied(order, earlier, pool)) return { kind: 'Accepted' };
  const veto = await sender.veto();
  if (veto) return veto;
  if (pool && hasFailed(pool)) return { kind: 'Unfit', cause: `it is ${pool.state}` };
  if (pool && isBusy(pool)) return { kind: 'Conflict' };
  // Its new machines could then be anybody's.
  if (isSigned && pool && earlier && pool.count !== earlier.existing.length)
    return { kind: 'Unfit', cause: 'somebody else has scaled it' };

  // While the pool's ETag stands, a repeat resends exactly what was committed.
  const standing = earlier?.etag === pool?.etag ? earlier : undefined;
  const counted = standing ?? (await countAfresh(context, order, pool));
  if ('cause' in counted) return { kind: 'Unfit', cause: counted.cause };
  // Each send changes the record, so that a run can tell that its own was the only one.
  const sentAtMs = Math.max(context.nowMs(), (standing?.sentAtMs ?? -Infinity) + 1);
  if (!(await sender.commit({ ...counted, sentAtMs }))) return { kind: 'Wait', waitMs: SECOND_MS };
  const result = await sender.send(counted.count);
  // No send of this request can land any more, so whatever has grown the pool was somebody else's write.
  if (isSigned && !standing && (result as Answer).kind === 'Conflict') await sender.commit(undefined);
  return result;
}

/** A lost reply leaves only this trace. Where others write too the count alone is none: they may have set the same. */
function wasApplied({ isSigned }: Order, request: ScaleUp, pool: FreshPool): boolean {
  return pool.etag !== request.etag && pool.count >= request.count && (isSigned?.(pool, request) ?? true);
}

async function countAfresh(
  context: ClusterContext,
  order: Order,
  pool: FreshPool | undefined,
): Promise<ScaleUp | { cause: string }> {
  const nodes = await readPoolNodes(context.kubernetes, order.pool);
  const names = nodes.map(({ name }) => name);
  // Azure reads are scarce, so the Nodes of a pool that only Joiner writes to answer when they agree with the count.
  const agree = !order.isSigned && nodes.length === pool?.count && nodes.every(({ ready }) => ready);
  const machines = !pool ? [] : agree ? names : await context.pools.machines(pool.name);
  if (pool && machines.length !== pool.count)
    return { cause: `its count is ${pool.count} but it has ${machines.length} machines` };
  // The Node of a vanished VM lingers, and must not pass for an arrival.
  const existing = order.isSigned ? machines : (order.request?.existing ?? [...new Set([...machines, ...names])]);
  // Machines that an earlier, superseded write brought count towards the order.
  const brought = machines.filter((name) => !existing.includes(name)).length;
  return { phase: 'Sent', etag: pool?.etag, count: machines.length + Math.max(0, order.nodes - brought), existing };
}

export async function readOperation(
  context: ClusterContext,
  name: string,
  { operationUrl, acceptedAtMs }: AcceptedScaleUp,
): Promise<Operation> {
  const { pools, ports } = context;
  if (!operationUrl || ports.clock.nowMs() - acceptedAtMs > OPERATION_KEPT_MS)
    return (await pools.isSeenChanging(name)) ? { kind: 'Running' } : operationOf(await pools.get(name));
  return pools.operation(operationUrl).catch(async (error: unknown) => {
    if (!isOverBudget(error)) throw error;
    // The cluster's copy of the pool may be older than the request, but a Failed pool is never grown.
    const pool = (await context.managedCluster()).pools.find((each) => each.name === name);
    return pool && hasFailed(pool) ? operationOf(pool) : { kind: 'Running' };
  });
}

function operationOf(pool: AgentPool | undefined): Operation {
  if (pool && isBusy(pool)) return { kind: 'Running' };
  if (pool && hasFailed(pool))
    return { kind: 'Failed', failure: pool.error ?? { code: pool.state, message: 'AKS gave no cause' } };
  return { kind: 'Succeeded' };
}

/** The machines that the pool has gained. Of a pool that others write to, only those that are surely the order's. */
export async function machinesBrought({ pools }: ClusterContext, order: Order, hasSucceeded = true): Promise<string[]> {
  const { request, isSigned, nodes } = order;
  const pool = await pools.get(order.pool);
  if (!pool || !request) return [];
  const gained = (await pools.machines(pool.name)).filter((name) => !request.existing.includes(name));
  if (!isSigned) return gained;
  // A scale set numbers its machines upwards, so a later write's come after these, unless some of these never came.
  const isOurs = isSigned(pool, request) || request.etag !== undefined;
  return isOurs && (hasSucceeded || pool.count <= request.count) ? gained.sort().slice(0, nodes) : [];
}
