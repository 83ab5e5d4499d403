import { type Chore, isDownForReimage } from '../../shared/disruption/housekeeping.js';
import { releaseNode, untaintNode, withFinalizer } from '../../shared/kubernetes/leaving.js';
import { editNode } from '../../shared/kubernetes/nodes.js';
import { readAround } from '../../shared/kubernetes/read.js';
import { ownerOf } from '../../shared/model/agent-pool.js';
import { LABEL } from '../../shared/model/labels.js';
import { hasOutlivedDeletion, MOVE_ANNOTATION, type Node } from '../../shared/model/node.js';
import { belongsToNode, mustMove, type Pod } from '../../shared/model/pod.js';
import type { PoolChore } from '../../shared/provider/agent-pools/chores.js';
import { providerOf } from '../../shared/provider/io/provider.js';
import { DELETED_TAINT } from '../../shared/provisioning/fleet.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { askGate } from '../../shared/state/io/gate.js';

type ChoreHandler = (context: ClusterContext, subject: string, nodes: readonly Node[]) => Promise<unknown>;

function onNode(act: (context: ClusterContext, node: Node, pool: string) => Promise<unknown>): ChoreHandler {
  return async (context, subject, nodes) => {
    const node = nodes.find(({ name }) => name === subject);
    if (node) await act(context, node, node.labels[LABEL.agentPool] ?? '');
  };
}

/** Joiner takes off its own taints and finalizers in every mode. The rest asks the gate. */
export const CHORES: Readonly<Record<Chore['kind'], ChoreHandler>> = {
  ReleaseNode: onNode(async ({ pools, kubernetes }, node, name) => {
    const pool = await pools.get(name);
    if (!pool || !ownerOf(pool)) await releaseNode(kubernetes, node.name);
  }),
  ReleaseToAks: onNode(releaseToAks),
  CheckDeletedNode: onNode(async (context, node, pool) => {
    if (!(await providerOf(context).list(pool)).includes(node.name)) await releaseNode(context.kubernetes, node.name);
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
  InspectPool: onPool('InspectPool'),
  AbortOperation: onPool('AbortOperation'),
  DeletePool: onPool('DeletePool'),
  UpdatePool: onPool('UpdatePool'),
};

/**
 * Lifts the finalizer of a Node that AKS is reimaging. One with pods keeps it while its machine exists, since
 * Kubernetes removes the pods of a Node that is gone.
 */
async function releaseToAks(context: ClusterContext, { name }: Node, pool: string): Promise<void> {
  const { kubernetes } = context;
  const { nodes, pods, problems } = await readAround(kubernetes, [name]);
  // A pod that is stopping still has its grace period, unless the kubelet is gone.
  const counts = (pod: Pod): boolean => (nodes[0]?.ready ? !belongsToNode(pod) : mustMove(pod));
  const isInUse =
    pods.some((pod) => pod.nodeName === name && counts(pod)) || problems.some(({ nodeName }) => nodeName === name);
  const isFree = isInUse ? !(await providerOf(context).list(pool)).includes(name) : nodes.some(isDownForReimage);
  if (isFree) await releaseNode(kubernetes, name);
}

function onPool(kind: PoolChore): ChoreHandler {
  return (context, pool, nodes) => providerOf(context).doChore(kind, pool, nodes);
}
