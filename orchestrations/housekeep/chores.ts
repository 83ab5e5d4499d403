import { type Chore, confirmedStrays, isDownForReimage } from '../../shared/disruption/housekeeping.js';
import { releaseNode, removeNode, untaintNode, withFinalizer } from '../../shared/kubernetes/leaving.js';
import { editNode } from '../../shared/kubernetes/nodes.js';
import { readAround, readPoolNodes } from '../../shared/kubernetes/read.js';
import { isBusy, nodesOf, ownerOf } from '../../shared/model/agent-pool.js';
import { LABEL } from '../../shared/model/labels.js';
import { hasNeverBeenReady, hasOutlivedDeletion, MOVE_ANNOTATION, type Node } from '../../shared/model/node.js';
import { belongsToNode, mustMove, type Pod } from '../../shared/model/pod.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { abortScaling, repairable, repairPool } from '../../shared/provider/agent-pools/io/reconcile.js';
import { updateTags } from '../../shared/provider/agent-pools/io/update-tags.js';
import { DELETED_TAINT } from '../../shared/provisioning/fleet.js';
import { JOIN_DEADLINE_MS } from '../../shared/state/claims.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { askGate } from '../../shared/state/io/gate.js';

type Doer = (context: ClusterContext, subject: string, nodes: readonly Node[]) => Promise<unknown>;

function onNode(act: (context: ClusterContext, node: Node, pool: string) => Promise<unknown>): Doer {
  return async (context, subject, nodes) => {
    const node = nodes.find(({ name }) => name === subject);
    if (node) await act(context, node, node.labels[LABEL.agentPool] ?? '');
  };
}

/** Joiner takes off its own taints and finalizers in every mode. The rest asks the gate. */
export const CHORES: Readonly<Record<Chore['kind'], Doer>> = {
  ReleaseNode: onNode(async ({ pools, kubernetes }, node, name) => {
    const pool = await pools.get(name);
    if (!pool || !ownerOf(pool)) await releaseNode(kubernetes, node.name);
  }),
  ReleaseToAks: onNode(releaseToAks),
  CheckDeletedNode: onNode(async ({ pools, kubernetes }, node, pool) => {
    if (!(await pools.machines(pool)).includes(node.name)) await releaseNode(kubernetes, node.name);
  }),
  AddFinalizer: onNode(async (context, node) => {
    if (await askGate(context, 'repair', [node.labels[LABEL.nodePool]])) return;
    await editNode(context.kubernetes, node.name, (latest) => ({ finalizers: withFinalizer(latest) }));
  }),
  LiftTaint: onNode(({ kubernetes }, node) =>
    untaintNode(kubernetes, node.name, node.annotations[MOVE_ANNOTATION] ?? ''),
  ),
  TaintDeletedNode: onNode(async (context, { name, labels }) => {
    if (await askGate(context, 'disrupt', [labels[LABEL.nodePool]])) return;
    await editNode(context.kubernetes, name, (latest) =>
      hasOutlivedDeletion(latest) ? { addTaints: [DELETED_TAINT] } : undefined,
    );
  }),
  InspectPool: inspectPool,
  AbortOperation: (context, pool) => abortScaling(context, pool),
  DeletePool: deletePool,
  UpdatePool: updateTags,
};

/** Kubernetes removes the pods of a Node that is gone, so one with pods keeps the finalizer. */
async function releaseToAks({ kubernetes, pools }: ClusterContext, { name }: Node, pool: string): Promise<void> {
  const { nodes, pods, problems } = await readAround(kubernetes, [name]);
  // A pod that is stopping still has its grace period, unless the kubelet is gone.
  const counts = (pod: Pod): boolean => (nodes[0]?.ready ? !belongsToNode(pod) : mustMove(pod));
  const isInUse =
    pods.some((pod) => pod.nodeName === name && counts(pod)) || problems.some(({ nodeName }) => nodeName === name);
  const isFree = isInUse ? !(await pools.machines(pool)).includes(name) : nodes.some(isDownForReimage);
  if (isFree) await releaseNode(kubernetes, name);
}

async function inspectPool(context: ClusterContext, name: string, nodesBefore: readonly Node[]): Promise<void> {
  const pool = await repairable(context, name);
  if (!pool || isBusy(pool)) return;
  // A Node that was there before this list and is not in it has lost its machine. The reverse needs Nodes read after it.
  const machines = await context.pools.machines(name);
  for (const node of nodesOf(name, nodesBefore).filter((each) => !each.ready && !machines.includes(each.name))) {
    context.log.info(`Removing Node ${node.name}, whose machine is gone`);
    await removeNode(context.kubernetes, node.name);
  }
  const working = (await readPoolNodes(context.kubernetes, name)).filter((node) => !hasNeverBeenReady(node));
  const idle = machines.filter((machine) => !working.some((node) => node.name === machine));
  const nowMs = context.ports.clock.nowMs();
  const overdue = await context.ledger.change((ledger) => confirmedStrays(ledger, name, idle, JOIN_DEADLINE_MS, nowMs));
  await repairPool(context, name, overdue);
}

async function deletePool(context: ClusterContext, name: string): Promise<void> {
  const pool = await repairable(context, name);
  if (!pool || isBusy(pool) || pool.count > 0 || (await context.pools.machines(name)).length > 0) return;
  const unwanted = await context.ledger.change((ledger) => {
    if (ledger.launches.some((launch) => launch.pool === name)) return false;
    ledger.stuckPools[name] = context.ports.clock.nowMs() + 10 * MINUTE_MS;
    return true;
  });
  if (unwanted && (await context.pools.delete(pool)).kind === 'Accepted')
    context.log.info(`Deleting the idle agent pool ${name}`);
}
