import type { ObjectRef, Problem } from './cluster.js';
import type { Node } from './node.js';
import type { NodePool } from './node-pool.js';
import type { Pod } from './pod.js';

/** A decision or an obstacle, as operators see it in events and logs. */
export interface Notice {
  readonly type: 'Normal' | 'Warning';
  readonly object: ObjectRef;
  readonly reason: string;
  readonly message: string;
}

export function newsOn(object: ObjectRef, reason: string, message: string): Notice {
  return { type: 'Normal', object, reason, message };
}

export function warningOn(object: ObjectRef, reason: string, message: string): Notice {
  return { type: 'Warning', object, reason, message };
}

export function problemNotice({ severity, object, field, message }: Problem): Notice {
  const reason = severity === 'error' ? 'ValidationFailed' : 'ValidationWarning';
  return warningOn(object, reason, `${field}: ${message}`);
}

export function podRef({ namespace, name, uid }: Pod): ObjectRef {
  return { kind: 'Pod', namespace, name, uid };
}

export function nodeRef({ name, uid }: Node): ObjectRef {
  return { kind: 'Node', name, uid };
}

export function nodePoolRef({ name, uid }: { readonly name: string; readonly uid?: string }): ObjectRef {
  return { kind: 'NodePool', name, uid };
}

/** A warning goes to the NodePool that it names, or else to the first. */
export function warningNotices(warnings: readonly string[], nodePools: readonly NodePool[]): Notice[] {
  return warnings.flatMap((message): Notice[] => {
    const named = /NodePool ([a-z0-9.-]*[a-z0-9])/.exec(message)?.[1];
    const nodePool = nodePools.find(({ name }) => name === named) ?? nodePools[0];
    return nodePool ? [warningOn(nodePoolRef(nodePool), 'PlanWarning', message)] : [];
  });
}

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False';
  readonly reason: string;
  readonly message: string;
}
