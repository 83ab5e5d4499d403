import { digest } from '../model/digest.js';
import type { CapacityType } from '../model/labels.js';
import type { NodeClass, NodePool } from '../model/node-pool.js';
import { formatTaint } from '../model/taints.js';

/** On each Node: `<version>:<digest>` of the template that it was launched from. */
export const TEMPLATE_HASH = 'joiner/template-hash';
/** Raise it whenever an unchanged NodePool would hash differently. Nodes of another version are stamped anew, not replaced. */
const HASH_VERSION = '1';
/** Matches no template. */
export const EARLIER_TEMPLATE = `${HASH_VERSION}:earlier`;

/** Covers what only a new node can take on. Tags and live labels change in place, and the image is judged apart. */
export function templateHash(nodePool: NodePool, nodeClass: NodeClass, capacityType: CapacityType): string {
  const { labels, annotations, taints, startupTaints, spotMaxPrice, spotEvictionPolicy } = nodePool;
  const spot = { spotMaxPrice, deallocates: spotEvictionPolicy === 'Deallocate' };
  return `${HASH_VERSION}:${digest({
    labels,
    annotations,
    taints: [taints, startupTaints].map((list) => list.map(formatTaint).sort()),
    nodeClass: { ...nodeClass, name: undefined, tags: undefined, imageVersion: undefined },
    spot: capacityType === 'spot' ? spot : undefined,
  })}`;
}

export function isComparable(hash: string | undefined): boolean {
  return hash?.startsWith(`${HASH_VERSION}:`) ?? false;
}
