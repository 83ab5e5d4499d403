import { createHash } from 'node:crypto';
import { hasOutlivedDeletion, type Node } from '../model/node.js';
import type { NodePool } from '../model/node-pool.js';
import { HOUR_MS } from '../model/time.js';
import { nodeProtection } from './protection.js';

const EARLY_SHARE = 0.1;
const EARLY_MAX_MS = 24 * HOUR_MS;

export interface Expiry {
  readonly atMs: number;
  /** Set once the node is past its expiry, if its NodePool has a `terminationGracePeriod`. */
  readonly forceAfterMs?: number;
}

/** Absent until the node's turn has come. Nodes that were created together take their turns apart, and early. */
export function dueExpiry(node: Node, nodePool: NodePool, nowMs: number): Expiry | undefined {
  const { expireAfterMs, terminationGracePeriodMs } = nodePool;
  const atMs = (node.createdAtMs ?? Infinity) + expireAfterMs;
  const earlyMs = Math.min(EARLY_MAX_MS, expireAfterMs * EARLY_SHARE);
  if (nowMs < atMs - earlyMs || nowMs < atMs - earlyMs * shareOf(node.name)) return dueAfterDeletion(node);
  const isForced = nowMs >= atMs && terminationGracePeriodMs < Infinity;
  return isForced ? { atMs, forceAfterMs: terminationGracePeriodMs } : { atMs };
}

/** A deletion cannot be taken back, and Kubernetes keeps a deleted Node out of load balancers for good. */
function dueAfterDeletion(node: Node): Expiry | undefined {
  return hasOutlivedDeletion(node) && !nodeProtection(node) ? { atMs: node.deletedAtMs ?? 0 } : undefined;
}

/** From 0 to 1, evenly even for names that differ in their last letter. */
function shareOf(name: string): number {
  return createHash('sha256').update(name).digest().readUInt32BE() / 2 ** 32;
}
