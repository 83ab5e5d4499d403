import type { FreshPool, WriteResult } from '../../../azure/agent-pools.js';
import { isLastSource, mayHideAPin } from '../../../images/snapshots.js';
import { readCluster, readPodsOn, readPoolNodes } from '../../../kubernetes/read.js';
import { hasFailed, isBusy, ownerOf } from '../../../model/agent-pool.js';
import { LABEL } from '../../../model/labels.js';
import { hasNeverBeenReady } from '../../../model/node.js';
import { belongsToNode } from '../../../model/pod.js';
import type { ClusterContext } from '../../../state/io/context.js';
import { askGate } from '../../../state/io/gate.js';
import type { Ledger } from '../../../state/ledger.js';
import { isRequested, policyOf } from '../../../state/reasons.js';
import { nextWrites, type PoolFacts, type PoolGoal, type PoolWrite } from '../lifecycle.js';

/** `Refused`: AKS would take none of the writes that could help. */
export type Reconciled = 'Settled' | 'Working' | 'Refused';

/**
 * Makes at most one write towards the goal. Nothing else shrinks, repairs, aborts or deletes a pool. The caller answers
 * for the right to write to this one, and passes the machines if it has just listed them.
 */
export async function reconcilePool(
  context: ClusterContext,
  pool: FreshPool,
  goal: PoolGoal,
  listed?: readonly string[],
): Promise<Reconciled> {
  const writes = nextWrites(await readFacts(context, pool, listed), goal);
  if (writes === 'Settled') return writes;
  for (const write of writes) {
    const result = await send(context, pool, write);
    const what = `${write.kind} on agent pool ${pool.name}${'machines' in write ? ` (${write.machines.join(', ')})` : ''}`;
    if (result.kind === 'Accepted') context.log.info(`AKS accepted ${what}`);
    if (result.kind !== 'Refused') return 'Working';
    context.log.warn(`AKS refused ${what}: ${result.failure.message}`);
  }
  return writes.length > 0 ? 'Refused' : 'Working';
}

/** The pool, if it is Joiner's, and the mode allows a repair or a removal needs one. */
export async function repairablePool(context: ClusterContext, name: string): Promise<FreshPool | undefined> {
  const pool = await context.pools.get(name);
  if (!pool || ownerOf(pool) !== context.installation) return undefined;
  const refusal = await askGate(context, 'repair', [pool.labels[LABEL.nodePool]]);
  return !refusal || (await holdsUpDeletion(context, pool)) ? pool : undefined;
}

/** An operator's request removes nodes in every mode, and AKS may delete no machine from a Failed pool. */
async function holdsUpDeletion({ ledger }: ClusterContext, pool: FreshPool): Promise<boolean> {
  if (!hasFailed(pool)) return false;
  const deleting = (await ledger.read()).moves.filter(
    ({ phase, sources }) => phase === 'Deleting' && sources.some((source) => source.pool === pool.name),
  );
  return deleting.some((move) => isRequested(move) || !policyOf(move).gate);
}

async function readFacts(context: ClusterContext, pool: FreshPool, listed?: readonly string[]): Promise<PoolFacts> {
  const isOwn = ownerOf(pool) === context.installation;
  if (isBusy(pool)) return { pool, isOwn, isNeeded: true, machines: [], nodes: [], unused: [] };
  const machines = listed ?? (await context.pools.machines(pool.name));
  const nodes = await readPoolNodes(context.kubernetes, pool.name);
  const working = new Set(nodes.filter((node) => !hasNeverBeenReady(node)).map(({ name }) => name));
  const unused: string[] = [];
  for (const machine of machines.filter((name) => !working.has(name))) {
    const { pods, problems } = await readPodsOn(context.kubernetes, machine);
    if (pods.every(belongsToNode) && problems.every(({ severity }) => severity !== 'error')) unused.push(machine);
  }
  const facts = { pool, machines, nodes, unused, isOwn };
  if (!isOwn || !hasFailed(pool)) return { ...facts, isNeeded: true };
  const ledger = await context.ledger.read();
  return { ...facts, isNeeded: await isNeeded(context, pool, ledger), wasSound: ledger.soundPools.includes(pool.name) };
}

async function isNeeded(context: ClusterContext, pool: FreshPool, { launches }: Ledger): Promise<boolean> {
  if (launches.some((launch) => launch.pool === pool.name && !launch.closed)) return true;
  const cluster = await readCluster(context.kubernetes, { NodePool: {}, AKSNodeClass: {} });
  const [images, { pools }] = await Promise.all([context.images.read(), context.managedCluster()]);
  const repaired = { ...pool, state: 'Succeeded' };
  return mayHideAPin(cluster) || isLastSource(repaired, { images, pools, cluster, nowMs: context.nowMs() });
}

function send({ pools }: ClusterContext, pool: FreshPool, write: PoolWrite): Promise<WriteResult> {
  switch (write.kind) {
    case 'Abort':
      return pools.abort(pool);
    case 'Delete':
      return pools.delete(pool);
    case 'Demote':
      return pools.demote(pool);
    case 'DeleteMachines':
      return pools.deleteMachines(pool, write.machines);
    case 'SetCount':
      return pools.setCount(pool, write.count);
  }
}
