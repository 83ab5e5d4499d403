import { Availability } from '../disruption/availability.js';
import { needsRoom, podProtection } from '../disruption/protection.js';
import { REASON_POLICY } from '../disruption/reasons.js';
import { type Pod, podKey } from '../model/pod.js';
import { HOUR_MS } from '../model/time.js';
import { groupBy } from '../scheduling/collections.js';
import { type Departure, nodePoolOf } from './departures.js';
import { refusal } from './modes.js';
import { isVoluntary } from './moves.js';
import type { Survey } from './survey.js';

/** Room is bought for a pod that cannot leave only if it will be forced out within this long. */
const FORCE_AHEAD_MAX_MS = HOUR_MS;

/** The pods to find room for. Those of an evicted VM are dead, and their successors are pending pods like any other. */
export function podsToPlace(departures: readonly Departure[], { cluster, nowMs }: Survey): Pod[] {
  const availability = new Availability(cluster, nowMs);
  const canLeave = (pod: Pod): boolean => !podProtection(pod, nowMs) && availability.exitOf(pod).kind !== 'Wait';
  const byNode = new Map(departures.map((departure) => [departure.node.name, departure]));
  return cluster.pods.filter((pod) => {
    const departure = byNode.get(pod.nodeName ?? '');
    if (!departure || departure.reason === 'Evicted' || !needsRoom(pod)) return false;
    return canLeave(pod) || forcedInMs(departure, pod) <= FORCE_AHEAD_MAX_MS;
  });
}

function forcedInMs({ node, reason, forceAfterMs = Infinity, deadlineMs }: Departure, pod: Pod): number {
  if (deadlineMs !== undefined) return 0;
  return REASON_POLICY[reason].force === 'sickness' && node.ready && pod.ready ? Infinity : forceAfterMs;
}

/** Whether a node may go though some pods that serve on it fit nowhere else, and why not. */
export type Stranding = { readonly kind: 'None' | 'DrainsFirst' } | { readonly kind: 'Held'; readonly cause: string };

/**
 * Removing a node may be the only way to make room, under a limit or a quota. So one node at a time is drained first,
 * if its workloads can spare all those pods at once. A drain that stopped half way would leave them pending for good.
 */
export function strandingJudge(survey: Survey): (departure: Departure, homeless: readonly Pod[]) => Stranding {
  const { ledger, cluster, authority, nowMs } = survey;
  let isTaken = ledger.moves.some((move) => move.drainsFirst && !isVoluntary(move));
  return (departure, homeless) => {
    const { node } = departure;
    const serving = homeless.filter((pod) => node.ready && pod.ready && forcedInMs(departure, pod) === Infinity);
    if (!serving[0]) return { kind: 'None' };
    const obstacle =
      refusal(authority, 'launch', nodePoolOf(node, cluster.nodePools)) ??
      (isTaken ? 'another node is being drained without room' : whyNeeded(serving, new Availability(cluster, nowMs)));
    if (obstacle) return { kind: 'Held', cause: `pod ${podKey(serving[0])} fits nowhere else, and ${obstacle}` };
    isTaken = true;
    return { kind: 'DrainsFirst' };
  };
}

function whyNeeded(pods: readonly Pod[], availability: Availability): string | undefined {
  for (const pod of pods) {
    if (availability.exitOf(pod).kind !== 'Evict') return `the workload of pod ${podKey(pod)} cannot spare it`;
    availability.spend(pod);
  }
  const byBudget = groupBy(pods, (pod) => availability.budgets.over(pod)[0]);
  const [overdrawn] =
    [...byBudget].find(([budget, all]) => all.length > (budget?.disruptionsAllowed ?? Infinity)) ?? [];
  return overdrawn && `PodDisruptionBudget ${overdrawn.name} cannot spare all its pods there`;
}
