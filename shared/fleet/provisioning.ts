import type { NodePool } from '../model/node-pool.js';
import type { Pod } from '../model/pod.js';
import { groupBy } from '../scheduling/collections.js';
import { headroomPods, withoutHeadroom } from '../scheduling/headroom.js';
import type { Placement, Plan, PlannedNode } from '../scheduling/types.js';
import { forgetLanded, workloadOf } from './breaker.js';
import { matchClaims, standInName } from './claims.js';
import { demandDigest, pendingPods, sizesDigest } from './demand.js';
import { fleetOf } from './fleet.js';
import { addLaunches } from './launches.js';
import type { Ledger } from './ledger.js';
import { rateLimitedPods } from './loops.js';
import { refusal } from './modes.js';
import { withReservations } from './moves.js';
import { censusOf, shortageOf } from './node-groups/members.js';
import { planWithNodeGroups } from './node-groups/top-up.js';
import { PoolChooser, SLOTS_KEPT_FOR_REPLACEMENTS } from './pool-choice.js';
import { dropSettledPromises, withUselessNodes } from './promises.js';
import { withDeadNodes } from './repair/rounds.js';
import { forgetFaultsOfOthers, isLimit } from './shortfall.js';
import { strayMachines } from './strays.js';
import type { Survey } from './survey.js';

export interface Provisioning extends Plan {
  /** Nodes that would be launched but for a mode. */
  readonly withheld: readonly PlannedNode[];
  readonly blockers: readonly string[];
}

export function decideProvisioning(survey: Survey): Provisioning {
  const { cluster, market, authority, ledger } = survey;
  const fleet = fleetOf(survey);
  const reserved = withReservations(survey);
  const agentPools = new PoolChooser(survey, ledger).room(SLOTS_KEPT_FOR_REPLACEMENTS);
  const census = censusOf(survey);
  const planWith = (nodePools: readonly NodePool[], pods: readonly Pod[]): Plan =>
    planWithNodeGroups(
      {
        pods,
        fleet: [...fleet.nodes, ...strayMachines(survey)],
        promises: fleet.promises,
        cluster: { ...reserved, nodePools },
        market,
        agentPools,
      },
      census,
    );

  const observed = cluster.nodePools.filter((nodePool) => refusal(authority, 'launch', nodePool));
  const acting = cluster.nodePools.filter((nodePool) => !observed.includes(nodePool));
  const pending = pendingPods(cluster);
  const held = rateLimitedPods(pending, withDeadNodes(ledger.repairs ?? [], survey), survey.nowMs);
  const wanted = planWith(acting, [...pending.filter((pod) => !held.has(pod)), ...headroomPods(acting)]);
  const real = withoutHeadroom(wanted);
  const leftOver = real.unschedulable.map(({ pod }) => pod);
  const wouldBuy = observed.some((nodePool) => leftOver.length > 0 || shortageOf(nodePool, census) > 0);
  const whatIf = wouldBuy ? planWith(observed, leftOver) : undefined;

  const actingReasons = new Map(acting.length > 0 ? real.unschedulable.map(({ pod, reasons }) => [pod, reasons]) : []);
  const unschedulable =
    whatIf?.unschedulable.map(({ pod, reasons }) => ({
      pod,
      reasons: [...(actingReasons.get(pod) ?? []), ...reasons],
    })) ?? real.unschedulable;
  const blockers = [undefined, ...observed].flatMap((nodePool) => refusal(authority, 'launch', nodePool) ?? []);
  return {
    launch: real.launch,
    placed: real.placed,
    withheld: whatIf?.launch ?? [],
    unschedulable: [...[...held].map(([pod, reason]) => ({ pod, reasons: [reason] })), ...unschedulable],
    blockers: [...new Set(blockers)],
    warnings: [...new Set([...survey.warnings, ...fleet.warnings, ...real.warnings, ...(whatIf?.warnings ?? [])])],
  };
}

/** Makes the decision count, unless the ledger has moved on since the survey. */
export function commitProvisioning(ledger: Ledger, survey: Survey, decision: Provisioning): boolean {
  if (ledger.epoch !== survey.ledger.epoch) return false;
  const rounds = withUselessNodes(withDeadNodes(ledger.repairs ?? [], survey), survey, decision.launch);
  if (rounds.length > 0) ledger.repairs = rounds;
  ledger.atLimit = limitsMet(decision, survey);
  // Consolidation does this too, but it does not look at a cluster that has no nodes left.
  forgetLanded(ledger, survey.ledger, survey.cluster.pods);
  dropSettledPromises(ledger, survey);
  forgetFaultsOfOthers(ledger, survey.cluster.nodePools, survey.nowMs);
  renewPromises(ledger, survey, decision.placed);
  if (decision.launch.length > 0) addLaunches(ledger, survey, decision.launch);
  ledger.lastLook = {
    demand: demandDigest(survey.cluster, ledger, survey.nowMs),
    sizes: sizesDigest(survey.cluster),
    atMs: survey.nowMs,
  };
  return true;
}

/** What repair and the breaker need to know of all the pods that a limit keeps pending. */
function limitsMet({ unschedulable }: Provisioning, { ledger, nowMs }: Survey): Ledger['atLimit'] {
  const nodePools = new Set<string>();
  const workloads = new Set<string>();
  for (const { pod, reasons } of unschedulable) {
    const workload = workloadOf(pod) ?? '';
    for (const { code, nodePool } of reasons.filter(isLimit)) {
      if (nodePool) nodePools.add(nodePool);
      // Quota can run out behind a plan's back, so unlike the user's own bounds it is a sign of a wrong plan.
      if (code !== 'Quota' && workload in ledger.displaced) workloads.add(workload);
    }
  }
  return nodePools.size > 0 ? { atMs: nowMs, nodePools: [...nodePools], workloads: [...workloads] } : undefined;
}

/** Each starting node is now promised to the pods that this plan put on it, and to no others. */
function renewPromises(ledger: Ledger, survey: Survey, placed: readonly Placement[]): void {
  const byNode = groupBy(placed, ({ node }) => node);
  const surveyed = survey.ledger.launches.flatMap((launch) => matchClaims(launch, survey.cluster.nodes));
  const nodeOfClaim = new Map(surveyed.map((claim) => [claim.id, claim.node ?? standInName(claim)]));

  for (const claim of ledger.launches.flatMap(({ claims }) => claims.filter(({ ready }) => !ready))) {
    const pods = (byNode.get(nodeOfClaim.get(claim.id) ?? '') ?? []).map(({ pod }) => pod.uid);
    if (pods.some((uid) => !claim.pods.includes(uid))) ledger.epoch++;
    claim.pods = pods;
  }
}
