import { nodesOf } from '../model/agent-pool.js';
import type { Node } from '../model/node.js';
import { MINUTE_MS } from '../model/time.js';
import type { Claim, Launch } from './ledger.js';

/** From the accepted PUT to a Ready node. */
export const JOIN_DEADLINE_MS = 15 * MINUTE_MS;

/** Gives each Node that the launch has brought to a claim, oldest first. The nodes of a pool are all alike. */
export function matchClaims(launch: Launch, nodes: readonly Node[]): Claim[] {
  if (!launch.request) return launch.claims;
  const spokenFor = new Set([...launch.request.existing, ...launch.claims.map(({ node }) => node)]);
  const arrivals = nodesOf(launch.pool, nodes)
    .filter(({ name }) => !spokenFor.has(name))
    .sort((a, b) => (a.createdAtMs ?? 0) - (b.createdAtMs ?? 0) || (a.name < b.name ? -1 : 1));
  return launch.claims.map((claim) => (claim.node ? claim : { ...claim, node: arrivals.shift()?.name }));
}

/** What the planner calls a claim that has no Node yet. */
export function standInName(claim: Claim): string {
  return `starting-${claim.id}`;
}
