import { Availability } from '../disruption/availability.js';
import { decideMoves } from '../disruption/decide.js';
import { recentEvictions } from '../disruption/evictions.js';
import { mustMove } from '../disruption/protection.js';
import type { Disruption, DisruptionInput, Move } from '../disruption/types.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import { podKey } from '../model/pod.js';
import type { Taint } from '../model/taints.js';
import { groupBy } from '../scheduling/collections.js';
import type { FleetNode, Reason } from '../scheduling/types.js';
import { hasFailedUpgrade, isUpgrading, ownedNodes } from './agent-pool.js';
import { breaker, forgetLanded, heedsBreaker, nodePoolsInDoubt, podsOfStranded } from './breaker.js';
import { matchClaims } from './claims.js';
import { digest } from './digest.js';
import { fleetOf } from './fleet.js';
import { aksUpgradeUnderWay } from './images/aks-upgrades.js';
import { imageRests } from './images/sources.js';
import { isDoomed } from './interruptions.js';
import type { Ledger } from './ledger.js';
import { consolidationLosses, isAnyChainFull, rateLimit, withRound } from './loops.js';
import { refusal } from './modes.js';
import { addMoves, leavingNodes, replacementNodes, withReservations } from './moves.js';
import { PoolChooser } from './pool-choice.js';
import { dropSettledPromises, openPromises } from './promises.js';
import { assessRepairs } from './repair/assess.js';
import { restsForFailingNodePools } from './shortfall.js';
import { strayMachines } from './strays.js';
import type { Survey } from './survey.js';

const SICK: Taint = { key: 'joiner/unhealthy', value: '', effect: 'NoSchedule' };

export interface Consolidation extends Disruption {
  /** Moves that would be made but for `blockers`. */
  readonly withheld: readonly Move[];
  readonly blockers: readonly string[];
  /** Why the breaker is open. */
  readonly tripped?: string;
  readonly activity: Ledger['activity'];
}

export function decideConsolidation(survey: Survey): Consolidation {
  const activity = activityOf(survey);
  const quietSinceMs = new Map(Object.entries(activity).map(([node, { sinceMs }]) => [node, sinceMs]));
  const input = disruptionInputOf(survey);
  const decision = decideMoves({ ...input, holds: new Map([...input.holds, ...rateLimits(survey)]), quietSinceMs });
  const tripped = breaker(survey.ledger, survey.cluster.pods);
  const everywhere = refusal(survey.authority, 'disrupt') ?? aksUpgradeUnderWay(survey);
  const inDoubt = tripped ? nodePoolsInDoubt(survey.ledger, survey.cluster, survey.nowMs) : undefined;
  const isStopped = (move: Move): boolean =>
    heedsBreaker(move) || move.sources.some(({ labels }) => inDoubt?.has(labels[LABEL.nodePool]));
  const blockerOf = (move: Move): string | undefined =>
    everywhere ?? (isStopped(move) ? tripped : undefined) ?? launchRefusal(move, survey);
  return {
    ...decision,
    moves: decision.moves.filter((move) => !blockerOf(move)),
    withheld: decision.moves.filter(blockerOf),
    blockers: [...new Set([everywhere, tripped, ...decision.moves.map(blockerOf)].flatMap((blocker) => blocker ?? []))],
    tripped,
    activity,
  };
}

export function disruptionInputOf(survey: Survey): DisruptionInput {
  const { ledger, cluster, market, nowMs } = survey;
  const rests = [...market.rests, ...restsForFailingNodePools(ledger, nowMs), ...imageRests(survey)];
  return {
    nowMs,
    market: { ...market, rests },
    cluster: withReservations(survey),
    fleet: [...fleetOf(survey).nodes.map(shunningSick(survey)), ...strayMachines(survey)],
    agentPools: new PoolChooser(survey, ledger).room(0),
    managed: new Set(ownedNodes(survey).map(({ name }) => name)),
    leaving: leavingNodes(ledger.moves, cluster.nodes),
    replacements: replacementNodes(ledger, cluster.nodes),
    evictions: recentEvictions(ledger.evictions, nowMs),
    doomed: new Set(cluster.nodes.filter((node) => isDoomed(node, nowMs)).map(({ name }) => name)),
    holds: holdsOf(survey),
    quietSinceMs: new Map(),
  };
}

/** No move counts on room on a node that is to be repaired. */
function shunningSick({ cluster, nowMs }: Survey): (node: FleetNode) => FleetNode {
  const sick = new Set(assessRepairs({ ...cluster, nowMs }).sick.map(({ node }) => node.name));
  return (node) => (sick.has(node.name) ? { ...node, taints: [...node.taints, SICK] } : node);
}

/** Why no node of the cluster may be removed of Joiner's own accord now. */
export function voluntaryWorkBlocker(survey: Survey): string | undefined {
  return (
    refusal(survey.authority, 'disrupt') ?? breaker(survey.ledger, survey.cluster.pods) ?? aksUpgradeUnderWay(survey)
  );
}

/** Makes the moves count, unless the ledger has moved on since the survey. */
export function commitConsolidation(ledger: Ledger, survey: Survey, decision: Consolidation): boolean {
  if (ledger.epoch !== survey.ledger.epoch) return false;
  noteLook(ledger, survey, decision);
  if (decision.moves.length > 0) addMoves(ledger, survey, decision.moves);
  countRounds(ledger, survey, decision.moves);
  return true;
}

/** Keeps what the next look needs, and forgets nodes and workloads that are settled. */
export function noteLook(ledger: Ledger, survey: Survey, { activity }: Consolidation): void {
  ledger.activity = activity;
  dropSettledPromises(ledger, survey);
  forgetSettledEvictions(ledger, survey);
  forgetLanded(ledger, survey.ledger, survey.cluster.pods);
  const present = new Set(survey.cluster.nodes.map(({ name }) => name));
  for (const node of Object.keys(survey.ledger.restingNodes)) if (!present.has(node)) delete ledger.restingNodes[node];
}

function forgetSettledEvictions(ledger: Ledger, { cluster, nowMs }: Survey): void {
  if (!ledger.evictions?.length) return;
  const availability = new Availability(cluster, nowMs);
  ledger.evictions = recentEvictions(
    ledger.evictions.map((eviction) => availability.settled(eviction)),
    nowMs,
  );
}

/** The rate limit holds only what Joiner does for cost. It never holds an upgrade, a request or an empty node. */
function rateLimits({ ledger: { repairs: rounds = [] }, cluster, nowMs }: Survey): [string, Reason][] {
  if (!isAnyChainFull(rounds, nowMs)) return [];
  const lossOf = consolidationLosses(cluster.pods);
  const inUse = new Set(cluster.pods.filter(mustMove).map(({ nodeName }) => nodeName));
  return cluster.nodes.flatMap((node): [string, Reason][] => {
    const limit = inUse.has(node.name) && rateLimit(lossOf(node), rounds, nowMs);
    return limit ? [[node.name, limit]] : [];
  });
}

function countRounds(ledger: Ledger, { cluster, nowMs }: Survey, moves: readonly Move[]): void {
  const nodes = moves.filter(({ reason }) => reason === 'Underutilized').flatMap(({ sources }) => sources);
  if (nodes.length === 0) return;
  const lossOf = consolidationLosses(cluster.pods);
  for (const node of nodes) ledger.repairs = withRound(ledger.repairs ?? [], lossOf(node), nowMs);
}

function launchRefusal({ launch }: Move, { authority }: Survey): string | undefined {
  return launch.map(({ offering }) => refusal(authority, 'launch', offering.nodePool)).find(Boolean);
}

/** Of two holds on a node, the later one is told. */
function holdsOf(survey: Survey): Map<string, Reason> {
  const { ledger, cluster, authority, nowMs } = survey;
  const holds = new Map<string, Reason>();
  const hold = (node: string | undefined, code: string, message: string): void => {
    if (node) holds.set(node, { code, message });
  };
  const upgrading = new Set<string | undefined>(survey.pools.filter(isUpgrading).map(({ name }) => name));
  for (const { name, labels } of ownedNodes(survey)) {
    const pool = labels[LABEL.agentPool];
    if (upgrading.has(pool)) hold(name, 'Upgrading', `AKS is upgrading agent pool ${pool}`);
    // The cluster's own mode withholds whole moves instead, so that they are still reported.
    const nodePool = cluster.nodePools.find((candidate) => candidate.name === labels[LABEL.nodePool]);
    const narrowed = refusal(authority, 'disrupt') ? undefined : refusal(authority, 'disrupt', nodePool);
    if (narrowed) hold(name, 'Mode', narrowed);
  }
  for (const [pool, nodes] of halfUpgradedPools(survey)) {
    for (const { name } of nodes) hold(name, 'UpgradeFailed', `AKS's upgrade of agent pool ${pool} has failed`);
  }
  for (const [node, { untilMs, cause }] of Object.entries(ledger.restingNodes)) {
    if (untilMs > nowMs) hold(node, 'Resting', `it rests until ${new Date(untilMs).toISOString()}, because ${cause}`);
  }
  for (const node of cluster.nodes.filter((each) => isDoomed(each, nowMs))) {
    hold(node.name, 'Evicting', 'Azure has given notice that it will evict the VM');
  }
  for (const pod of podsOfStranded(ledger, cluster.pods)) {
    hold(pod.nodeName, 'Stranded', `the workload of pod ${podKey(pod)} still has an evicted pod that fits nowhere`);
  }
  for (const { node } of openPromises(survey)) hold(node, 'Promised', 'the pods it was bought for are still pending');
  for (const { node } of ledger.launches.flatMap((launch) => matchClaims(launch, cluster.nodes))) {
    hold(node, 'Starting', 'its launch is still under way');
  }
  for (const { node } of ledger.moves.flatMap(({ destinations }) => destinations)) {
    hold(node, 'Destination', 'it keeps room for pods that are being moved');
  }
  hold(ledger.trial?.node, 'Canary', 'it is the canary of an upgrade');
  return holds;
}

/** AKS may refuse to delete their machines, so a drain would evict for nothing. A last node can go with its pool. */
function halfUpgradedPools(survey: Survey): [string, Node[]][] {
  const nodesByPool = groupBy(ownedNodes(survey), ({ labels }) => labels[LABEL.agentPool]);
  return survey.pools.flatMap((pool): [string, Node[]][] => {
    const nodes = nodesByPool.get(pool.name) ?? [];
    return nodes.length > 1 && hasFailedUpgrade(pool, nodes) ? [[pool.name, nodes]] : [];
  });
}

/** A deleted pod leaves no trace, so each look compares a node's pods with those of the last. */
function activityOf(survey: Survey): Ledger['activity'] {
  const { cluster, ledger, nowMs } = survey;
  const waiting = new Set(
    cluster.nodePools.filter(({ consolidateAfterMs }) => consolidateAfterMs > 0).map(({ name }) => name),
  );
  const podsByNode = groupBy(cluster.pods.filter(mustMove), ({ nodeName }) => nodeName);
  return Object.fromEntries(
    ownedNodes(survey)
      .filter(({ labels }) => waiting.has(labels[LABEL.nodePool] ?? ''))
      .map(({ name }) => {
        const pods = digest((podsByNode.get(name) ?? []).map(({ uid }) => uid).sort());
        return [name, ledger.activity[name]?.pods === pods ? ledger.activity[name] : { pods, sinceMs: nowMs }];
      }),
  );
}
