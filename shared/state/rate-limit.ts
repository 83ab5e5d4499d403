import { z } from 'zod';
import { compareText, groupBy, minBy } from '../model/collections.js';
import { digest } from '../model/digest.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import { belongsToNode, isFinished, type Pod } from '../model/pod.js';
import { HOUR_MS, MINUTE_MS } from '../model/time.js';
import type { Reason } from '../scheduling/types.js';
import { workloadOf } from './breaker.js';
import type { Ledger, MoveRecord } from './ledger.js';

// The rate limit on Joiner's own loops. Disrupting a node is a round. A round follows another when its node took that
// one's place and is disrupted for the same cause, and a chain may have three rounds in a day. Nodes that go side by
// side, as in a zone outage or an upgrade, follow none of each other, so their number is not limited.

const ROUNDS_MAX = 3;
const MEMORY_MS = 24 * HOUR_MS;
/** Pods that wait for a node cannot wait a day, so they get another try after this long. */
const PENDING_RETRY_MS = HOUR_MS;
/** A node or pod that appears within this long after a round takes the place of that round's. */
const SUCCESSION_MS = { fault: HOUR_MS, consolidation: 15 * MINUTE_MS };
/** Bounds on the ledger's size. The longest chains are kept. */
const KEPT_MAX = { rounds: 64, pods: 32 };

const ABANDONED = 'Abandoned';

export const roundsSchema = z.array(
  z.object({
    node: z.string(),
    nodePool: z.string().optional(),
    /** The cause: a Node condition, a missing device, `Underutilized` or `Abandoned`. */
    condition: z.string(),
    atMs: z.number(),
    /** When the rounds that led to this one were. Absent from the repairs that the first release stored. */
    earlierMs: z.array(z.number()).optional(),
    /** For each pod, a digest of its workload. Only those that were on every node of the chain. */
    workloads: z.array(z.string()).optional(),
    demand: z.string().optional(),
  }),
);

export type Rounds = z.output<typeof roundsSchema>;
type Round = Rounds[number];

/** A node that Joiner is about to disrupt. */
export interface Loss {
  readonly node: Node;
  readonly condition: string;
  /** Those on the node, where they may carry the fault from one node to the next. */
  readonly pods?: readonly Pod[];
  /** For a consolidation: a digest of what the node is and runs. A round follows only one with the same. */
  readonly demand?: string;
}

/** Adds a round. A node counts once for each cause, however often its disruption is tried. */
export function withRound(rounds: Rounds, loss: Loss, atMs: number): Rounds {
  const { node, condition, demand } = loss;
  const before = predecessorOf(loss, rounds, atMs);
  const own = (loss.pods ?? []).flatMap((pod) => keyOf(pod) ?? []);
  const workloads = own.filter((key) => before?.workloads?.includes(key) ?? true).slice(0, KEPT_MAX.pods);
  const earlierMs = before ? chainOf(before, rounds, atMs) : [];
  const nodePool = node.labels[LABEL.nodePool];
  return adding(rounds, { node: node.name, nodePool, condition, atMs, earlierMs, workloads, demand });
}

export function hasRound(rounds: Rounds, { node, condition }: Loss, sinceMs = 0): boolean {
  return rounds.some((each) => each.node === node.name && each.condition === condition && each.atMs >= sinceMs);
}

/** Counts a cancelled move against its nodes, if a replacement has come for nothing. */
export function countUnusedReplacement(ledger: Ledger, { sources, destinations }: MoveRecord, atMs: number): void {
  if (!destinations.some(({ claim, node }) => claim && node)) return;
  for (const { node } of sources) {
    const earlierMs = unusedReplacements(node, ledger.rounds, atMs);
    ledger.rounds = adding(ledger.rounds, { node, condition: ABANDONED, atMs, earlierMs });
  }
}

/** Why the node is not replaced for now. `latestMs` is when the caller will try again in any case. */
export function rateLimit(loss: Loss, rounds: Rounds, nowMs: number, latestMs = Infinity): Reason | undefined {
  const before = predecessorOf(loss, rounds, nowMs);
  const nodePool = loss.node.labels[LABEL.nodePool];
  const outcome = loss.demand ? 'with no change in demand' : 'and new nodes get it too';
  const limitOf = (timesMs: readonly number[], what: string): Reason | undefined => {
    const firstMs = timesMs.at(-ROUNDS_MAX);
    if (firstMs === undefined) return undefined;
    return { code: 'RateLimited', message: `${ROUNDS_MAX} ${what}; ${until(Math.min(firstMs + MEMORY_MS, latestMs))}` };
  };
  return (
    limitOf(
      before ? chainOf(before, rounds, nowMs) : [],
      `nodes of NodePool ${nodePool} were replaced for ${loss.demand ? 'cost' : 'it'} within a day, ${outcome}`,
    ) ?? limitOf(unusedReplacements(loss.node.name, rounds, nowMs), 'replacements for it went unused within a day')
  );
}

/** Whether any chain is long enough to hold a node. It spares most decisions a check of each node. */
export function isAnyChainFull(rounds: Rounds, nowMs: number): boolean {
  return rounds.some((round) => chainOf(round, rounds, nowMs).length >= ROUNDS_MAX);
}

/** The pending pods that get no new node for now: the successors of those that were on each node of a chain that died. */
export function rateLimitedPods(pending: readonly Pod[], rounds: Rounds, nowMs: number): Map<Pod, Reason> {
  const held = new Map<Pod, Reason>();
  const full = rounds.filter(
    (round) =>
      round.condition === 'Ready' &&
      nowMs < round.atMs + PENDING_RETRY_MS &&
      chainOf(round, rounds, nowMs).length >= ROUNDS_MAX,
  );
  if (full.length === 0) return held;
  const oldestFirst = groupBy(
    pending.toSorted((a, b) => (a.createdAtMs ?? 0) - (b.createdAtMs ?? 0)),
    keyOf,
  );
  for (const { node, atMs, workloads = [] } of full) {
    const message = `${ROUNDS_MAX} nodes in a row died under this workload, most recently ${node}; ${until(atMs + PENDING_RETRY_MS)}`;
    for (const key of workloads) {
      const pod = oldestFirst.get(key)?.find((each) => !held.has(each) && (each.createdAtMs ?? 0) >= atMs);
      if (pod) held.set(pod, { code: 'RateLimited', message });
    }
  }
  return held;
}

/** Describes nodes as consolidation's rounds count them: by their size, and the replicas of each workload on them. */
export function consolidationLosses(pods: readonly Pod[]): (node: Node) => Loss {
  const live = pods.filter((pod) => !belongsToNode(pod) && !isFinished(pod) && pod.deletionAtMs === undefined);
  const byWorkload = groupBy(live, workloadOf);
  const byNode = groupBy(live, ({ nodeName }) => nodeName);
  return (node) => {
    const workloads = [...new Set(byNode.get(node.name)?.map(workloadOf))].sort();
    const replicas = workloads.map((workload) => [workload, byWorkload.get(workload)?.length]);
    return { node, condition: 'Underutilized', demand: digest([node.labels[LABEL.instanceType], replicas]) };
  };
}

function until(timeMs: number): string {
  return `the rate limit holds until ${new Date(timeMs).toISOString()}`;
}

/** Of the rounds that this one would follow, the one with the longest chain. */
function predecessorOf(loss: Loss, rounds: Rounds, nowMs: number): Round | undefined {
  const followed = rounds.filter((round) => follows(loss, round));
  return minBy(followed, (round) => -chainOf(round, rounds, nowMs).length);
}

function follows({ node, condition, pods = [], demand }: Loss, round: Round): boolean {
  if (round.node === node.name || round.condition !== condition || round.demand !== demand) return false;
  const windowMs = demand ? SUCCESSION_MS.consolidation : SUCCESSION_MS.fault;
  const cameAfter = ({ createdAtMs = 0 }: Node | Pod): boolean =>
    createdAtMs >= round.atMs && createdAtMs <= round.atMs + windowMs;
  const tookItsPlace = cameAfter(node) && round.nodePool === node.labels[LABEL.nodePool];
  return tookItsPlace || pods.some((pod) => cameAfter(pod) && round.workloads?.includes(keyOf(pod) ?? ''));
}

/** The times of the chain's latest rounds within the day, oldest first. */
function chainOf(round: Round, rounds: Rounds, nowMs: number): number[] {
  const { nodePool, condition, atMs } = round;
  const earlierMs =
    round.earlierMs ??
    rounds
      .filter((each) => each.nodePool === nodePool && each.condition === condition && each.atMs < atMs)
      .map((each) => each.atMs);
  return [...earlierMs, atMs]
    .filter((timeMs) => nowMs - timeMs < MEMORY_MS)
    .sort((a, b) => a - b)
    .slice(-ROUNDS_MAX);
}

function unusedReplacements(node: string, rounds: Rounds, nowMs: number): number[] {
  const round = rounds.find((each) => each.node === node && each.condition === ABANDONED);
  return round ? chainOf(round, rounds, nowMs) : [];
}

function adding(rounds: Rounds, round: Round): Rounds {
  const others = rounds.filter(
    ({ node, condition, atMs }) =>
      (node !== round.node || condition !== round.condition) && round.atMs - atMs < MEMORY_MS,
  );
  const length = ({ earlierMs }: Round): number => earlierMs?.length ?? ROUNDS_MAX;
  // A busy cluster consolidates all day, and that must not push a fault's first round out.
  const isRoutine = ({ demand }: Round): number => Number(demand !== undefined);
  return [...others, round]
    .sort(
      (a, b) => length(b) - length(a) || isRoutine(a) - isRoutine(b) || b.atMs - a.atMs || compareText(a.node, b.node),
    )
    .slice(0, KEPT_MAX.rounds);
}

function keyOf(pod: Pod): string | undefined {
  const workload = belongsToNode(pod) || isFinished(pod) ? undefined : workloadOf(pod);
  return workload && digest(workload).slice(0, 8);
}
