import { readCluster } from '../../kubernetes/read.js';
import { ownerOf } from '../../model/agent-pool.js';
import { LABEL } from '../../model/labels.js';
import { MOVE_ANNOTATION, type Node } from '../../model/node.js';
import { type Interruption, isSpot } from '../../state/interruptions.js';
import type { ClusterContext } from '../../state/io/context.js';
import { wake } from '../../work.js';
import { answerNotice, noteMaintenance, removeVanished } from './spot-notices.js';

/** A scale set VM. In lower case, since Azure's events differ in the case of ids. */
export interface Vm {
  readonly subscriptionId: string;
  readonly pool: string;
  readonly resourceId: string;
}

/** What Azure says of a VM. */
export type VmNews =
  | ({ readonly kind: 'Preempt' | 'Maintenance' } & Interruption)
  | { readonly kind: 'MaintenanceOff' | 'Preempted' | 'HealthChanged' };

/** Acts on an event about a VM. Azure's topics cover a whole subscription, so most are about somebody else's. */
export async function hearOfVm(context: ClusterContext, vm: Vm, news: VmNews): Promise<void> {
  const node = await findNode(context, vm);
  if (!node) return;
  if (news.kind === 'Preempt') return answerNotice(context, node.name, news);
  if (news.kind === 'MaintenanceOff') return noteMaintenance(context, node);
  if (news.kind === 'Maintenance') {
    const isCurrent = (node.createdAtMs ?? Infinity) <= news.noticedAtMs && news.deadlineMs > context.nowMs();
    return isCurrent ? noteMaintenance(context, node, news.deadlineMs) : undefined;
  }
  // Kubernetes takes most of a minute to miss the node. Azure's list of machines is the proof, not the event.
  if (news.kind === 'Preempted' && isSpot(node) && !node.annotations[MOVE_ANNOTATION])
    await removeVanished(context, vm.pool, [node]);
  await wake(context, 'housekeep');
}

async function findNode(context: ClusterContext, vm: Vm): Promise<Node | undefined> {
  if (context.settings.subscriptionId.toLowerCase() !== vm.subscriptionId) return undefined;
  const { pools } = await context.managedCluster();
  if (!pools.some((pool) => pool.name === vm.pool && ownerOf(pool) === context.installation)) return undefined;
  const { nodes } = await readCluster(context.kubernetes, { Node: { labelSelector: `${LABEL.agentPool}=${vm.pool}` } });
  return nodes.find(({ providerId }) => providerId?.toLowerCase() === `azure://${vm.resourceId}`);
}
