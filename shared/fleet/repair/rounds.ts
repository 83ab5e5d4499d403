import { groupBy } from '../../scheduling/collections.js';
import type { Reason } from '../../scheduling/types.js';
import { hasRound, type Loss, type Rounds, rateLimit, withRound } from '../loops.js';
import type { Survey } from '../survey.js';
import { assessRepairs, type SickNode } from './assess.js';
import { CANARY_BACKOFF_MS } from './proof.js';

// Sick nodes as the rate limit counts them.

/**
 * Removing a dead node buys nothing, so only the purchase of its canary is ever held. That is tried again after an
 * hour, since the dead VM costs as much as a new one.
 */
export function repairRateLimit(sickness: SickNode, survey: Survey): Reason | undefined {
  const { node, needsCanary, sinceMs } = sickness;
  if (!node.ready && !needsCanary) return undefined;
  const latestMs = node.ready ? Infinity : sinceMs + CANARY_BACKOFF_MS;
  if (survey.nowMs >= latestMs) return undefined;
  return rateLimit(lossOf(sickness, survey), survey.ledger.repairs ?? [], survey.nowMs, latestMs);
}

export function withRepair(rounds: Rounds, sickness: SickNode, survey: Survey): Rounds {
  const loss = lossOf(sickness, survey);
  const isCounted = !sickness.node.ready && hasRound(rounds, loss, sickness.sinceMs);
  return isCounted ? rounds : withRound(rounds, loss, survey.nowMs);
}

/** Counts each dead node whose pods Kubernetes has evicted, since their successors buy a node long before its repair. */
export function withDeadNodes(rounds: Rounds, { cluster, nowMs }: Survey): Rounds {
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

/** A pod that came after the fault did not bring it. */
function lossOf({ node, condition, sinceMs }: SickNode, { cluster }: Survey): Loss {
  const pods = cluster.pods.filter(({ nodeName, createdAtMs = 0 }) => nodeName === node.name && createdAtMs <= sinceMs);
  return { node, condition, pods };
}
