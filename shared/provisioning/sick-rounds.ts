import { groupBy } from '../model/collections.js';
import type { Reason } from '../scheduling/types.js';
import { hasRound, type Loss, type Rounds, rateLimit, withRound } from '../state/rate-limit.js';
import { CANARY_BACKOFF_MS } from '../state/repair-rules.js';
import { assessRepairs, type SickNode } from '../state/sick-nodes.js';
import type { Snapshot } from '../state/snapshot.js';

// Sick nodes as the rate limit counts them.

/**
 * Why the rate limit holds this repair. Removing a dead node buys nothing, so only the purchase of its canary is held.
 * That is tried again after an hour, since the dead VM costs as much as a new one.
 */
export function repairRateLimit(sickness: SickNode, snapshot: Snapshot): Reason | undefined {
  const { node, needsCanary, sinceMs } = sickness;
  if (!node.ready && !needsCanary) return undefined;
  const latestMs = node.ready ? Infinity : sinceMs + CANARY_BACKOFF_MS;
  if (snapshot.nowMs >= latestMs) return undefined;
  return rateLimit(lossOf(sickness, snapshot), snapshot.ledger.rounds, snapshot.nowMs, latestMs);
}

export function withRepair(rounds: Rounds, sickness: SickNode, snapshot: Snapshot): Rounds {
  const loss = lossOf(sickness, snapshot);
  const isCounted = !sickness.node.ready && hasRound(rounds, loss, sickness.sinceMs);
  return isCounted ? rounds : withRound(rounds, loss, snapshot.nowMs);
}

/** Counts each dead node whose pods Kubernetes has evicted, since their successors buy a node long before its repair. */
export function withDeadNodes(rounds: Rounds, { cluster, nowMs }: Snapshot): Rounds {
  const dead = assessRepairs({ ...cluster, nowMs }).sick.filter(({ node }) => !node.ready);
  if (dead.length === 0) return rounds;
  const evicted = groupBy(
    cluster.pods.filter(({ deletionAtMs }) => deletionAtMs !== undefined),
    ({ nodeName }) => nodeName,
  );
  return dead
    .toSorted((a, b) => a.sinceMs - b.sinceMs)
    .reduce((all, { node, condition, sinceMs }) => {
      const loss = { node, condition, pods: evicted.get(node.name) };
      return loss.pods && !hasRound(all, loss, sinceMs) ? withRound(all, loss, sinceMs) : all;
    }, rounds);
}

/** The sick node with the pods that may have caused its fault: those that were there before it. */
function lossOf({ node, condition, sinceMs }: SickNode, { cluster }: Snapshot): Loss {
  const pods = cluster.pods.filter(({ nodeName, createdAtMs = 0 }) => nodeName === node.name && createdAtMs <= sinceMs);
  return { node, condition, pods };
}
