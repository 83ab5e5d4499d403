import type { FreshPool } from '../../../azure/agent-pools.js';
import { isUnproven } from '../../../images/policy.js';
import { isPinned } from '../../../images/snapshots.js';
import { readCluster, readPodsOn, readPoolNodes } from '../../../kubernetes/read.js';
import { hasFailed, hasFailedUpgrade, isAddingNodes, isBusy, ownerOf } from '../../../model/agent-pool.js';
import { LABEL } from '../../../model/labels.js';
import { hasNeverBeenReady, type Node } from '../../../model/node.js';
import { belongsToNode } from '../../../model/pod.js';
import { templateNamed } from '../../../model/templates.js';
import type { ClusterContext } from '../../../state/io/context.js';
import { askGate } from '../../../state/io/gate.js';
import { needsNoMode } from '../../../state/modes.js';

/** Says whether the pool has stopped adding nodes, or is none of Joiner's business. */
export async function abortScaling(context: ClusterContext, name: string): Promise<boolean> {
  const pool = await repairable(context, name);
  if (!pool || !isAddingNodes(pool)) return true;
  await context.pools.abort(pool);
  return false;
}

/**
 * Takes one step towards a pool whose count, machines and Nodes agree, and says whether nothing is
 * left to do. `overdue` machines are past their deadline; one that has joined since is kept.
 */
export async function repairPool(context: ClusterContext, name: string, overdue: readonly string[]): Promise<boolean> {
  const pool = await repairable(context, name);
  return !pool || mendPool(context, pool, overdue);
}

/** `repairPool` for a caller that answers for the right to write to this pool. */
export async function mendPool(context: ClusterContext, pool: FreshPool, overdue: readonly string[]): Promise<boolean> {
  const { pools, log } = context;
  const { name } = pool;
  if (isBusy(pool)) return false;

  const machines = await pools.machines(name);
  const nodes = await readPoolNodes(context.kubernetes, name);
  const useless = await uselessAmong(
    context,
    machines.filter((machine) => overdue.includes(machine)),
    nodes,
  );
  if (useless.length > 0) {
    const result = await pools.deleteMachines(pool, useless);
    if (result.kind === 'Accepted') log.warn(`Deleting machines that never joined: ${useless.join(', ')}`);
    // AKS may want a Failed pool reconciled before it deletes from it.
    if (result.kind === 'Accepted' || !hasFailed(pool)) return false;
  }

  if (!hasFailed(pool) && pool.count <= machines.length) return true;
  if (pool.count < machines.length || hasFailedUpgrade(pool, nodes)) {
    log.warn(`Agent pool ${name} is ${pool.state} after what looks like an upgrade, so it is left as it is`);
    return true;
  }
  const accountedFor = new Set([...nodes.map((node) => node.name), ...useless]);
  const agree = accountedFor.size === machines.length && machines.every((machine) => accountedFor.has(machine));
  if (!agree) return false;
  if (await isFailedTryout(context, pool, machines, useless)) await deleteTryout(context, pool);
  else await matchCount(context, pool, machines);
  return false;
}

/** The pool, if it is Joiner's, and the mode allows a repair or a removal needs one. */
export async function repairable(context: ClusterContext, name: string): Promise<FreshPool | undefined> {
  const pool = await context.pools.get(name);
  if (!pool || ownerOf(pool) !== context.installation) return undefined;
  const refusal = await askGate(context, 'repair', [pool.labels[LABEL.nodePool]]);
  return !refusal || (await holdsUpDeletion(context, pool)) ? pool : undefined;
}

/** An operator's request removes nodes in every mode, and AKS may delete no machine from a Failed pool. */
async function holdsUpDeletion({ ledger }: ClusterContext, pool: FreshPool): Promise<boolean> {
  if (!hasFailed(pool)) return false;
  const { moves } = await ledger.read();
  return moves.some(
    ({ phase, reason, sources }) =>
      phase === 'Deleting' && needsNoMode(reason) && sources.some((source) => source.pool === pool.name),
  );
}

/** An update would start the pool's VMs after all, on an image that only a watched canary may run. */
async function isFailedTryout(
  { installation, images, kubernetes }: ClusterContext,
  pool: FreshPool,
  machines: readonly string[],
  useless: readonly string[],
): Promise<boolean> {
  const neverWorked = useless.length > 0 && useless.length === machines.length;
  const { image, labels } = pool;
  if (!neverWorked || ownerOf(pool) !== installation || !image || !isUnproven(image, await images.read())) return false;
  // The pool may be the last way to a pinned release, and an invalid class may hold a pin.
  const cluster = await readCluster(kubernetes, { NodePool: {}, AKSNodeClass: {} });
  return templateNamed(labels[LABEL.nodePool], cluster) !== undefined && !isPinned(image, cluster);
}

async function deleteTryout({ pools, log }: ClusterContext, pool: FreshPool): Promise<void> {
  const result = await pools.delete(pool);
  if (result.kind === 'Accepted') log.info(`Deleting the failed agent pool ${pool.name}, whose machines never joined`);
  else if (result.kind === 'Refused')
    log.warn(`Agent pool ${pool.name} could not be deleted: ${result.failure.message}`);
}

async function matchCount({ pools, log }: ClusterContext, pool: FreshPool, machines: readonly string[]): Promise<void> {
  const result = await pools.setCount(pool, machines.length);
  if (result.kind === 'Refused') log.warn(`Agent pool ${pool.name} could not be repaired: ${result.failure.message}`);
}

/** Machines with no Node, or with one that has never been Ready and holds no workload. */
export async function uselessAmong(
  context: ClusterContext,
  machines: readonly string[],
  nodes: readonly Node[],
): Promise<string[]> {
  const useless: string[] = [];
  for (const machine of machines) {
    const node = nodes.find(({ name }) => name === machine);
    if (node && !hasNeverBeenReady(node)) continue;
    const { pods, problems } = await readPodsOn(context.kubernetes, machine);
    if (pods.every(belongsToNode) && problems.every(({ severity }) => severity !== 'error')) useless.push(machine);
  }
  return useless;
}
