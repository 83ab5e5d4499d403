import { LABEL, type Labels } from './labels.js';
import type { Resources } from './resources.js';
import type { Taint } from './taints.js';

export interface Node {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly finalizers: readonly string[];
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  readonly ready: boolean;
  /** When the Ready condition last changed. */
  readonly readyChangedAtMs?: number;
  /** All but Ready. */
  readonly conditions?: readonly NodeCondition[];
  readonly providerId?: string;
  /** `status.volumesAttached`, by name. */
  readonly attachedVolumes: readonly string[];
  readonly createdAtMs?: number;
  /** Set once the Node is deleted and only finalizers hold it. */
  readonly deletedAtMs?: number;
}

export interface NodeCondition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly message: string;
  readonly changedAtMs?: number;
}

export function isLinuxVm({ labels }: Node): boolean {
  return (labels[LABEL.os] ?? 'linux') === 'linux' && labels.type !== 'virtual-kubelet';
}

/** A kubelet registers NotReady, so until it is first Ready the condition is as old as the Node. */
export function hasNeverBeenReady(node: Node): boolean {
  const slackMs = 5000;
  return !node.ready && (node.readyChangedAtMs ?? 0) <= (node.createdAtMs ?? 0) + slackMs;
}

/**
 * Its kubelet has gone away since the Node was deleted. That is how a reimage looks afterwards: AKS deletes the Node,
 * a finalizer holds it, and the new kubelet takes it up. So nobody can tell that a user wanted it gone.
 */
export function hasOutlivedDeletion({ deletedAtMs = Infinity, readyChangedAtMs = 0 }: Node): boolean {
  return readyChangedAtMs > deletedAtMs;
}

export function isBeingDeleted(node: Node): boolean {
  return node.deletedAtMs !== undefined && !hasOutlivedDeletion(node);
}

export const DISRUPTED_TAINT: Taint = { key: 'karpenter.sh/disrupted', value: '', effect: 'NoSchedule' };

/** The annotation that names the move which tainted a Node. */
export const MOVE_ANNOTATION = 'joiner/move';

export const TERMINATION_FINALIZER = 'joiner/termination';

/** On a Node: why it was bought, as a sentence. It lasts as long as the node does. */
export const BOUGHT = 'joiner/bought';
