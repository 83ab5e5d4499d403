import type { Move } from '../disruption/types.js';
import type { Node } from '../model/node.js';
import { type Pod, podKey } from '../model/pod.js';
import { MINUTE_MS } from '../model/time.js';
import { plan } from '../scheduling/planner.js';
import { zoneOf } from '../scheduling/stock/outages.js';
import type { Plan, PlannedNode } from '../scheduling/types.js';
import { withCreditFor } from './ceiling.js';
import { podsToPlace, strandingJudge } from './departure-room.js';
import { type Departure, dueDepartures, nodePoolOf } from './departures.js';
import { fleetOf } from './fleet.js';
import type { Ledger } from './ledger.js';
import { refusal } from './modes.js';
import { addMoves, restNode, withReservations } from './moves.js';
import { censusOf, type Member } from './node-groups/members.js';
import { successorOf } from './node-groups/successor.js';
import { type Notice, nodeRef } from './notice.js';
import { PoolChooser } from './pool-choice.js';
import { rememberOutages } from './repair/outages.js';
import { mayMakeRoom, noteRoomMade } from './repair/proof.js';
import { repairRateLimit, withRepair } from './repair/rounds.js';
import { recordEviction } from './spot.js';
import { strayMachines } from './strays.js';
import type { Survey } from './survey.js';

export { isHeldByFinalizer } from './departures.js';

/** For a node that nothing can replace yet. Asking again disturbs no pod and buys nothing, so the wait stays short. */
const HELD_REST_MS = { first: MINUTE_MS, most: 8 * MINUTE_MS };

export interface DeparturePlan {
  readonly moves: readonly Move[];
  /** Nodes that stay until something can take their place. */
  readonly held: readonly { readonly departure: Departure; readonly cause: string }[];
}

/** A move for each node that has to go, whatever the mode. */
export function decideTerminations(survey: Survey): Move[] {
  return [...planDepartures(dueDepartures(survey.ledger, { ...survey, ...survey.cluster }), survey).moves];
}

export function planDepartures(departures: readonly Departure[], survey: Survey): DeparturePlan {
  const relapses = departures.flatMap((departure) => {
    const { sickness } = departure;
    const cause = sickness && repairRateLimit(sickness, survey)?.message;
    return cause ? [{ departure, cause }] : [];
  });
  const going = departures.filter((each) => !relapses.some(({ departure }) => departure === each));
  const repaired = going.flatMap(({ sickness }) => sickness?.node ?? []);
  const { moves, held } = planMoves(going, withCreditFor(repaired, awayFromDeadZones(repaired, survey)));
  return { moves, held: [...relapses, ...held] };
}

/** A short wait in `joiner/repair` ends before a zone counts as down. No Ready node there is cause enough to buy elsewhere. */
function awayFromDeadZones(repaired: readonly Node[], survey: Survey): Survey {
  const { cluster, market } = survey;
  const dead = repaired
    .map(zoneOf)
    .filter((zone) => !cluster.nodes.some((node) => node.ready && zoneOf(node) === zone));
  if (dead.every((zone) => market.avoidedZones?.has(zone))) return survey;
  return { ...survey, market: { ...market, avoidedZones: new Set([...(market.avoidedZones ?? []), ...dead]) } };
}

/** Enters the plan in the ledger, unless that has moved on since the survey. */
export function commitDepartures(
  ledger: Ledger,
  survey: Survey,
  departures: readonly Departure[],
  { moves, held }: DeparturePlan,
): boolean {
  const { nowMs } = survey;
  if (moves.length > 0) {
    if (ledger.epoch !== survey.ledger.epoch) return false;
    addMoves(ledger, survey, moves);
    rememberOutages(ledger, survey.cluster.nodes, nowMs);
  }
  for (const departure of departures) {
    const { node, reason, sickness } = departure;
    const cause = held.find((each) => each.departure === departure)?.cause;
    if (reason === 'Evicted') recordEviction(ledger, node, nowMs);
    // Deleted Nodes take turns, so the wait of one that is held does not grow.
    if (cause && reason === 'Deleted') delete ledger.restingNodes[node.name];
    if (cause) restNode(ledger, node.name, { cause, departing: true }, HELD_REST_MS.first, nowMs, HELD_REST_MS.most);
    else if (sickness) {
      ledger.repairs = withRepair(ledger.repairs ?? [], sickness, survey);
      const goesAlone = moves.some(({ sources, launch }) => sources.includes(node) && launch.length === 0);
      if (sickness.needsCanary && goesAlone) noteRoomMade(ledger, node, nowMs);
    }
  }
  return true;
}

function planMoves(departures: readonly Departure[], survey: Survey): DeparturePlan {
  if (departures.length === 0) return { moves: [], held: [] };
  const { launch, placed, unschedulable } = planPods(departures, survey);
  const planned = [...launch];
  const going = new Set<Member>(departures.map(({ node }) => node));
  const { members } = censusOf(survey);
  const sizeAfter = (name: string): number =>
    (members.get(name) ?? []).filter((member) => !going.has(member)).length +
    planned.filter(({ offering }) => offering.nodePool.name === name).length;
  const judgeStranding = strandingJudge(survey, unschedulable);
  const moves: Move[] = [];
  const held: DeparturePlan['held'][number][] = [];
  for (const departure of departures) {
    const { node, reason, forceAfterMs, deadlineMs, sickness } = departure;
    const isOwn = (pod: Pod): boolean => pod.nodeName === node.name;
    const replacements = launch.filter(({ pods }) => pods.some(isOwn));
    const homeless = unschedulable.map(({ pod }) => pod).filter(isOwn);
    // A dead node is of no use to its pods, so they do not keep it.
    let lack = node.ready ? homeless[0] && `pod ${podKey(homeless[0])} fits nowhere else` : undefined;
    if (replacements.length === 0 && needsSuccessor(departure, survey, sizeAfter)) {
      const successor = successorOf(node, survey, planned);
      if ('code' in successor) {
        const makesRoom = sickness && mayMakeRoom(sickness, successor, survey.ledger, survey.nowMs);
        lack = makesRoom ? undefined : `no replacement can be bought: ${successor.message}`;
      } else if (!lack || successor.offering.nodePool.replicas !== undefined) {
        // The planner buys nothing for a node group, so only there can a successor hold pods that it found no room for.
        lack = undefined;
        const replacement: PlannedNode = { ...successor, pods: homeless };
        planned.push(replacement);
        replacements.push(replacement);
      }
    }
    if (lack && (sickness?.smallGroup || sickness?.needsCanary || reason === 'Maintenance'))
      held.push({ departure, cause: lack });
    else {
      const housed = new Set(replacements.flatMap(({ pods }) => pods));
      const stranding = judgeStranding(
        departure,
        homeless.filter((pod) => !housed.has(pod)),
      );
      const terms = {
        reason,
        forceAfterMs,
        deadlineMs,
        ...(sickness?.isUrgent && { isUrgent: true as const }),
        ...(stranding.kind === 'DrainsFirst' && { drainsFirst: true as const }),
      };
      const own = placed.filter(({ pod }) => isOwn(pod));
      if (stranding.kind === 'Held') held.push({ departure, cause: stranding.cause });
      else moves.push({ ...terms, sources: [node], launch: replacements, placed: own, saving: 0 });
    }
  }
  return { moves, held };
}

export function departureNotices(departures: readonly Departure[], held: DeparturePlan['held']): Notice[] {
  return departures.flatMap((departure): Notice[] => {
    const { node, sickness, deadlineMs } = departure;
    const at = (timeMs: number): string => new Date(timeMs).toISOString();
    const trouble = sickness
      ? `Condition ${sickness.condition} has been bad since ${at(sickness.sinceMs)}`
      : deadlineMs && `Azure redeploys or terminates the VM at ${at(deadlineMs)}`;
    const cause = held.find((each) => each.departure === departure)?.cause;
    const object = nodeRef(node);
    if (!trouble) return cause ? [{ type: 'Warning', object, reason: 'DrainBlocked', message: cause }] : [];
    return cause
      ? [{ type: 'Warning', object, reason: 'ReplacementBlocked', message: `${trouble}, but ${cause}` }]
      : [{ type: 'Warning', object, reason: departure.reason, message: `${trouble}, so the node is replaced` }];
  });
}

function planPods(departures: readonly Departure[], survey: Survey): Plan {
  const { cluster, ledger, market, authority } = survey;
  const going = new Set(departures.map(({ node }) => node.name));
  const nodePools = cluster.nodePools.filter((nodePool) => !refusal(authority, 'launch', nodePool));
  return plan({
    pods: podsToPlace(departures, survey),
    fleet: [
      ...fleetOf(survey).nodes.map((node) => (going.has(node.name) ? { ...node, state: 'closed' as const } : node)),
      ...strayMachines(survey),
    ],
    cluster: { ...withReservations(survey), nodePools },
    market,
    agentPools: new PoolChooser(survey, ledger).room(0),
  });
}

/** A node group is kept at its size. A repair may need a canary, to show that a new node works. */
function needsSuccessor(
  { node, reason, sickness }: Departure,
  { cluster, authority }: Survey,
  sizeAfter: (nodePool: string) => number,
): boolean {
  const nodePool = nodePoolOf(node, cluster.nodePools);
  if (!nodePool || reason === 'Evicted' || refusal(authority, 'launch', nodePool)) return false;
  if (node.ready && sizeAfter(nodePool.name) < (nodePool.replicas ?? 0)) return true;
  return sickness?.needsCanary === true;
}
