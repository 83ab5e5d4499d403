import type { Market } from '../../catalog/types.js';
import type { Cluster } from '../../model/cluster.js';
import type { Node } from '../../model/node.js';
import { isUserNode, type Removals } from '../../provisioning/plan-report.js';
import type { Plan, Reason } from '../../scheduling/types.js';

export interface Scene {
  readonly cluster: Cluster;
  readonly market: Market;
  /** The cluster's NodePools are the user's, not AKS's default. */
  readonly ownNodePools: boolean;
}

/** What one way of planning decided. */
export interface Outcome {
  readonly plan: Plan;
  /** The input as it was planned, with what had to be assumed. */
  readonly cluster: Cluster;
  readonly removals?: Removals;
  readonly assumptions: readonly string[];
}

const SYSTEM_POOL: Reason = { code: 'SystemPool', message: 'left as it is, and not priced' };

export function systemStays(nodes: readonly Node[]): [string, Reason][] {
  return nodes.filter((node) => !isUserNode(node)).map(({ name }) => [name, SYSTEM_POOL]);
}
