import { POD_START_MAX_MS } from '../disruption/availability.js';
import { nodePoolOf } from '../disruption/forced/detect.js';
import { FORCED_DRAIN_MS } from '../disruption/forced/repairs.js';
import { addMoves } from '../disruption/moves.js';
import type { Move } from '../disruption/types.js';
import { verdictOf } from '../images/sources.js';
import { isUpgrading } from '../model/agent-pool.js';
import { groupBy, memo, minBy } from '../model/collections.js';
import { IMAGE_LABEL, lineageOf } from '../model/image-names.js';
import { LABEL } from '../model/labels.js';
import { isBeingDeleted, type Node } from '../model/node.js';
import { isReplica, mustMove, type Pod, podKey } from '../model/pod.js';
import { templateNamed } from '../model/templates.js';
import { MINUTE_MS } from '../model/time.js';
import { workloadOf } from '../state/breaker.js';
import type { Trial } from '../state/canary.js';
import { isDoomed } from '../state/interruptions.js';
import type { Ledger, MoveRecord } from '../state/ledger.js';
import { refusal } from '../state/modes.js';
import { cancelMove, FIRST_BACKOFF_MS, sourceNames } from '../state/moves.js';
import { badConditionsOf } from '../state/repair-rules.js';
import type { Snapshot } from '../state/snapshot.js';
import { isBroken, isBrokenAnyway, isInUse, isUnready } from './blame.js';
import { type Drift, imageOf } from './drift.js';

const SOAK_MS = { software: 10 * MINUTE_MS, template: MINUTE_MS };
/** How long the canary's own conditions may be bad. */
const UNWELL_MAX_MS = 5 * MINUTE_MS;
/** For a canary that can be bought only once its source is gone. */
const ARRIVAL_MAX_MS = 60 * MINUTE_MS;

export type Verdict =
  /** `seen` is for the next look. */
  | { readonly kind: 'Open'; readonly message: string; readonly seen?: Pick<Trial, 'health' | 'soakingSinceMs'> }
  | { readonly kind: 'Passed' }
  /** `Void` proves nothing, so another canary is tried. */
  | { readonly kind: 'Failed' | 'Void'; readonly cause: string }
  /** No workload's pod is Ready on it. Most often the scheduler put them elsewhere. */
  | { readonly kind: 'Unused'; readonly cause: string }
  /** The canary is out of date itself. */
  | { readonly kind: 'Futile'; readonly cause: string };

export function newTrial(source: Drift, drift: readonly Drift[], snapshot: Snapshot): Trial {
  const { goal, nodePool, untriedImage, extent } = source;
  const { cluster, nowMs } = snapshot;
  // A pod that the change itself broke, on an earlier canary say, must not excuse its workload. Nor one whose node is down.
  const changed = alreadyChanged(source, drift, snapshot);
  const down = new Set(cluster.nodes.filter(({ ready }) => !ready).map(({ name }) => name));
  const unwell = cluster.pods
    .filter((pod) => isUnready(pod) && !changed.has(pod.nodeName ?? '') && !down.has(pod.nodeName ?? ''))
    .flatMap((pod) => workloadOf(pod) ?? []);
  return {
    goal,
    nodePool: nodePool.name,
    image: untriedImage,
    soakMs: nodePool.soakMs ?? SOAK_MS[extent === 'template' && !untriedImage ? 'template' : 'software'],
    startedAtMs: nowMs,
    unwell: [...new Set(unwell)],
  };
}

/**
 * A failing canary that nothing watches or removes, after a lost ledger, a cancel, a reimage or a change of mode. Its
 * workload can spare no pod for another. Its image need not be the newest any more, and then it speaks for no goal.
 */
export function lostTrial(drift: readonly Drift[], snapshot: Snapshot, counts = isUnready): Trial | undefined {
  const { ledger, cluster, images, authority, nowMs } = snapshot;
  if (ledger.trial) return undefined;
  const unready = groupBy(cluster.pods.filter(counts), ({ nodeName }) => nodeName);
  const leaving = new Set(sourceNames(ledger.moves));
  for (const node of cluster.nodes.filter(({ name }) => unready.has(name) && !leaving.has(name))) {
    const image = imageOf(node, snapshot) ?? '';
    if (!images.images[image]?.canaries?.includes(node.name) || whyVoid(node, snapshot)) continue;
    const verdict = verdictOf(image, images);
    const failing = unready.get(node.name)?.filter((pod) => !isBrokenAnyway(pod, image, snapshot)) ?? [];
    // The verdict stands, so this only has the node drained again.
    const mayDrain = verdict === 'rejected' && !refusal(authority, 'disrupt', nodePoolOf(node, cluster.nodePools));
    const broken = mayDrain ? failing.find((pod) => isBroken(pod, nowMs)) : undefined;
    const waiting = drift.find(({ untriedImage }) => untriedImage === image);
    const source = waiting ?? drift.find((each) => each.node === node);
    if (!source || !(broken || (verdict === 'untried' && failing.length > 0))) continue;
    const failure = broken && notReadyOn(node, broken);
    return {
      ...newTrial(source, drift, snapshot),
      goal: waiting?.goal ?? '',
      image,
      node: node.name,
      unwell: [],
      failure,
    };
  }
  return undefined;
}

function notReadyOn(canary: Node, pod: Pod): string {
  return `pod ${podKey(pod)} on canary ${canary.name} is not Ready`;
}

/** Why nothing that now happens to the canary is the change's doing. */
function whyVoid(node: Node, { pools, nowMs }: Snapshot): string | undefined {
  if (isBeingDeleted(node) || isDoomed(node, nowMs)) return `canary ${node.name} was taken away`;
  const isUpgraded = pools.some((pool) => pool.name === node.labels[LABEL.agentPool] && isUpgrading(pool));
  return isUpgraded || (node.deletedAtMs !== undefined && !node.ready) ? `AKS reimages canary ${node.name}` : undefined;
}

function alreadyChanged({ nodePool, untriedImage }: Drift, drift: readonly Drift[], snapshot: Snapshot): Set<string> {
  const outdated = new Set(drift.map(({ node }) => node.name));
  const isChanged = (node: Node): boolean =>
    (untriedImage !== undefined && imageOf(node, snapshot) === untriedImage) ||
    (node.labels[LABEL.nodePool] === nodePool.name && !outdated.has(node.name));
  return new Set(snapshot.cluster.nodes.filter(isChanged).map(({ name }) => name));
}

export function judgeTrial(trial: Trial, snapshot: Snapshot): Verdict {
  const { ledger, cluster, nowMs } = snapshot;
  if (trial.failure) return { kind: 'Failed', cause: trial.failure };
  if (!trial.node) return awaitCanary(trial, snapshot);
  const node = cluster.nodes.find(({ name }) => name === trial.node);
  if (!node) return { kind: 'Void', cause: `canary ${trial.node} was taken away` };
  const cause = whyVoid(node, snapshot);
  if (cause) return { kind: 'Void', cause };
  const pods = cluster.pods.filter(({ nodeName }) => nodeName === node.name);
  // One that keeps falling over is never unwell for long, and never well for a whole soak. Nor is one on which new pods
  // keep starting, which is no fault.
  const isOvertime = nowMs - (trial.soakingSinceMs ?? nowMs) >= 2 * (trial.soakMs + UNWELL_MAX_MS);
  const counts = (pod: Pod): boolean =>
    (!isOvertime || isBroken(pod, nowMs)) && !isBrokenAnyway(pod, trial.image, snapshot);
  const trouble = troubleOn(node, pods.filter(counts), trial, nowMs);
  const health = trial.health?.well === !trouble ? trial.health : { well: !trouble, sinceMs: nowMs };
  const move = ledger.moves.find(({ id, phase }) => id === trial.move && phase !== 'Abandoned');
  const isLoaded = !move || move.emptiedAtMs !== undefined;
  const soakingSinceMs = trial.soakingSinceMs ?? (isLoaded ? nowMs : undefined);
  const open = (message: string): Verdict => ({ kind: 'Open', message, seen: { health, soakingSinceMs } });

  if (trouble) {
    const sinceMs = Math.max(health.sinceMs, trouble.sinceMs);
    if (isOvertime || nowMs - sinceMs >= trouble.patienceMs) return { kind: 'Failed', cause: trouble.cause };
    return open(`Waiting, because ${trouble.cause}`);
  }
  if (trial.move && !move && !pods.some(mustMove)) return { kind: 'Void', cause: 'its pods could not be moved' };
  if (soakingSinceMs === undefined) return open(`Moving pods to canary ${node.name}`);
  const endsAtMs = Math.max(soakingSinceMs, health.sinceMs) + trial.soakMs;
  if (nowMs < endsAtMs) return open(`Canary ${node.name} soaks until ${new Date(endsAtMs).toISOString()}`);
  const isProven = pods.some((pod) => isServing(pod) && pod.ready);
  const isUnproven = trial.image && !isProven && needsProof(trial.image, trial.soakMs, snapshot);
  return isUnproven
    ? { kind: 'Unused', cause: `canary ${node.name} got no pod to prove its image with` }
    : { kind: 'Passed' };
}

/** Lets a passed canary's source go. Otherwise that is given back, and the canary is removed unless it is merely unproven and in use. */
export function closeTrial(ledger: Ledger, snapshot: Snapshot, verdict: Exclude<Verdict, { kind: 'Open' }>): void {
  const { trial } = ledger;
  if (!trial || trial.startedAtMs !== snapshot.ledger.trial?.startedAtMs) return;
  ledger.trial = undefined;
  ledger.epoch++;
  if (verdict.kind === 'Passed') return;
  const move = ledger.moves.find(({ id, phase }) => id === trial.move && phase !== 'Abandoned');
  if (move) cancelMove(ledger, move, `the canary did not pass: ${verdict.cause}`, FIRST_BACKOFF_MS, snapshot.nowMs);
  const canary = snapshot.cluster.nodes.find(({ name }) => name === trial.node);
  if (!canary || sourceNames(ledger.moves).includes(canary.name)) return;
  const removal: Move = { reason: 'Rejected', sources: [canary], launch: [], placed: [], saving: 0 };
  if (verdict.kind === 'Failed') addMoves(ledger, snapshot, [{ ...removal, forceAfterMs: FORCED_DRAIN_MS }]);
  else if (trial.move && isSpare(canary, verdict, snapshot))
    addMoves(ledger, snapshot, [verdict.kind === 'Futile' ? removal : { ...removal, onlyIfEmpty: true }]);
}

/** A rejected canary whose pods have long been Ready. If they cannot move, it need not hold a budget for ever. */
export function isServingCanary(move: MoveRecord, { nodes, pods }: Snapshot['cluster'], nowMs: number): boolean {
  const node = nodes.find(({ name }) => name === move.sources[0]?.node);
  if (move.reason !== 'Rejected' || !node?.ready) return false;
  return pods.every((pod) => pod.nodeName !== node.name || !mustMove(pod) || isSteady(pod, nowMs));
}

/** Every try buys a canary, and consolidation may be off. */
function isSpare(node: Node, { kind }: Verdict, { cluster, nowMs }: Snapshot): boolean {
  if (isBeingDeleted(node) || isDoomed(node, nowMs)) return false;
  return kind === 'Futile' || !isInUse(node.name, cluster.pods, nowMs);
}

function awaitCanary(trial: Trial, { ledger, nowMs }: Snapshot): Verdict {
  const isComing = trial.claim
    ? ledger.launches.some(({ claims }) => claims.some(({ id }) => id === trial.claim))
    : nowMs - trial.startedAtMs < ARRIVAL_MAX_MS;
  return isComing
    ? { kind: 'Open', message: `Launching a canary for NodePool ${trial.nodePool}` }
    : { kind: 'Void', cause: 'no canary could be launched' };
}

/** Pods arrive one after another, so each is timed on its own. */
function troubleOn(
  node: Node,
  pods: readonly Pod[],
  { unwell }: Trial,
  nowMs: number,
): { cause: string; sinceMs: number; patienceMs: number } | undefined {
  const [badCondition] = badConditionsOf(node, undefined, nowMs);
  if (badCondition)
    return {
      cause: `condition ${badCondition.condition} of canary ${node.name} is bad`,
      sinceMs: 0,
      patienceMs: UNWELL_MAX_MS,
    };
  const unreadySinceMs = (pod: Pod): number => pod.readyChangedAtMs ?? pod.scheduledAtMs ?? 0;
  const unready = pods.filter((each) => isUnready(each) && !unwell.includes(workloadOf(each) ?? ''));
  const pod = minBy(unready, unreadySinceMs);
  return (
    pod && {
      cause: notReadyOn(node, pod),
      sinceMs: unreadySinceMs(pod),
      patienceMs: POD_START_MAX_MS,
    }
  );
}

/** A test for the nodes that could give the canary of a new image no pod, while others that would get it have some. */
export function idleSources(snapshot: Snapshot): (drift: Drift) => boolean {
  const serving = new Set(snapshot.cluster.pods.filter(isServing).map(({ nodeName }) => nodeName));
  const needs = new Map<string, boolean>();
  return ({ node, nodePool: { soakMs = 0 }, untriedImage: image }) =>
    image !== undefined &&
    !serving.has(node.name) &&
    memo(needs, `${image} ${soakMs}`, () => needsProof(image, soakMs, snapshot));
}

function isServing(pod: Pod): boolean {
  return mustMove(pod) && isReplica(pod);
}

/**
 * Whether the image's canary must run a workload's pod. An approval holds for every NodePool that is not pinned, so it
 * must, unless it changes nothing for any such pod, or those that run on the image already have passed a soak.
 */
function needsProof(image: string, soakMs: number, { cluster, nowMs }: Snapshot): boolean {
  const follows = ({ labels }: Node): boolean => {
    const template = templateNamed(labels[LABEL.nodePool], cluster);
    return (
      template !== undefined &&
      !template.nodeClass.imageVersion &&
      lineageOf(labels[IMAGE_LABEL] ?? '') === lineageOf(image)
    );
  };
  const running = new Map(cluster.nodes.filter(follows).map(({ name, labels }) => [name, labels[IMAGE_LABEL]]));
  const pods = cluster.pods.filter((pod) => running.get(pod.nodeName ?? '') !== undefined && isServing(pod));
  const tried = pods.filter(({ nodeName = '' }) => running.get(nodeName) === image);
  if (tried.some(({ ready }) => !ready)) return true;
  const hasSoaked = tried.length > 0 && tried.every((pod) => isSteady(pod, nowMs, soakMs));
  return tried.length < pods.length && !hasSoaked;
}

/** Ready for too long to be between two crashes. */
function isSteady({ ready, readyChangedAtMs = 0 }: Pod, nowMs: number, soakMs = 0): boolean {
  return ready && nowMs - readyChangedAtMs >= Math.max(soakMs, SOAK_MS.software);
}
