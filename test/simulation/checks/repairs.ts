import { type Condition, conditionOf, isReady, type Node } from '../../../emulator/kubernetes/state/objects.js';
import {
  agentPoolOf,
  durationMs,
  isDisrupted,
  isSpot,
  isWork,
  MINUTE,
  NODE_POOL,
  NOTICE_MS,
  nodePoolOf,
  REPAIR_RULES,
  vCpusOf,
  zoneOf,
} from '../facts.js';
import type { Witness } from '../witness.js';
import type { Fail } from './index.js';

/** The conditions that lives raise. */
const DEFAULT_WAITS: Record<string, string> = { Ready: '30m', KernelDeadlock: '10m' };
const UNHEALTHY_SHARE_MAX = 0.2;
const SMALL_GROUP_NODES = 5;
/** For this long the app may take a silent spot node for an evicted one. */
const SPOT_DOUBT_MS = 5 * MINUTE;
/** How many dead nodes of a NodePool may go at a time, in a life's small ones, once a fresh node has worked. */
const DEAD_BATCH_MAX = 3;
/** After a zone has been lost for this long, the other zones are proof enough that the cluster works. */
const LONG_OUTAGE_MS = 120 * MINUTE;
const CLUSTER = 'the cluster';

interface BadCondition {
  readonly sinceMs: number;
  readonly dueMs: number;
}

function badConditions({ status }: Node): Condition[] {
  return (status.conditions ?? []).filter(
    ({ type, status }) => type in DEFAULT_WAITS && (status === 'True') !== (type === 'Ready'),
  );
}

/** Of the node's bad conditions, the one whose wait ends first. */
export function ailmentOf(witness: Witness, node: Node): BadCondition | undefined {
  return badConditions(node)
    .map(({ type, lastTransitionTime }) => {
      const rules = witness.setting(nodePoolOf(node), REPAIR_RULES) ?? '';
      const sinceMs = Date.parse(lastTransitionTime!);
      const wait = new RegExp(`${type}=(\\w+)`).exec(rules)?.[1] ?? DEFAULT_WAITS[type];
      return { sinceMs, dueMs: sinceMs + durationMs(wait) };
    })
    .sort((a, b) => a.dueMs - b.dueMs)[0];
}

/** The wait is over. The default one need not be kept while a lost zone's nodes fill a limit and pods wait. */
export function isRepairDue(witness: Witness, node: Node): boolean {
  if (witness.nowMs() >= (ailmentOf(witness, node)?.dueMs ?? Infinity)) return true;
  return (
    isInLostZone(witness, node) &&
    !witness.setting(nodePoolOf(node), REPAIR_RULES)?.includes('Ready=') &&
    witness.nodePool(nodePoolOf(node))?.limits !== undefined &&
    witness.kubernetes.pendingPods().length > 0
  );
}

function isInLostZone(witness: Witness, node: Node): boolean {
  return (
    !isReady(node) && !witness.kubernetes.list('Node').some((each) => zoneOf(each) === zoneOf(node) && isReady(each))
  );
}

/**
 * A repair starts only after its wait, and not while the breaker is open. In a small group it goes alone, behind a new
 * node. Dead nodes have a way out of both. The taint can come long after the start, so a state counts only if it has
 * held ever since the wait ended.
 */
export function checkRepairs(witness: Witness, fail: Fail): void {
  const { openSinceMs, smallSinceMs, lastLaunchMs } = watchGroups(witness);
  witness.onTaint((node) => {
    if (witness.reasonFor(node) !== 'Unhealthy') return;
    const what = `node ${node.metadata.name} was repaired`;
    const ailment = ailmentOf(witness, node);
    if (!ailment || !isRepairDue(witness, node)) return fail(`${what} before its time`);
    const beside = witness
      .nodesOf(nodePoolOf(node))
      .filter((other) => isDisrupted(other) && witness.reasonFor(other) === 'Unhealthy')
      .filter(({ metadata: { name } }) => name !== node.metadata.name && witness.hasRunningVm(name))
      .filter((other) => !waitsForPool(witness, other));
    const hasFreshNode = lastLaunchMs() >= ailment.sinceMs;
    if (!isReady(node)) {
      const isProven =
        hasFreshNode || (isInLostZone(witness, node) && witness.nowMs() >= ailment.sinceMs + LONG_OUTAGE_MS);
      // With no room for a fresh node, one dead node may make it.
      if (isProven ? beside.length < DEAD_BATCH_MAX : beside.length === 0 && hasNoRoomForCanary(witness, node)) return;
    }
    const heldThroughout = (sinceMs: Map<string, number>) =>
      [nodePoolOf(node)!, CLUSTER].find((group) => (sinceMs.get(group) ?? Infinity) < ailment.dueMs - NOTICE_MS);
    const epidemic = heldThroughout(openSinceMs);
    if (epidemic) fail(`${what} while over 20% of ${epidemic} was unhealthy`);
    const small = heldThroughout(smallSinceMs);
    if (!small) return;
    if (!hasFreshNode) fail(`${what} before a replacement was Ready`);
    if (beside[0]) fail(`${what} beside ${beside[0].metadata.name}, though ${small} is small`);
  });
}

/** A VM that a pool's count still asks for takes up room under the limits too, since the next update brings it. */
function hasNoRoomForCanary(witness: Witness, node: Node): boolean {
  const { limits } = witness.nodePool(nodePoolOf(node)) ?? {};
  const sizes = witness
    .ownPools()
    .filter(({ nodeLabels }) => nodeLabels?.[NODE_POOL] === nodePoolOf(node))
    .flatMap(({ count, vmSize }) => Array<string>(count).fill(vmSize));
  const vCpus = sizes.reduce((sum, size) => sum + vCpusOf(size), Number(node.status.capacity?.cpu));
  return sizes.length >= Number(limits?.nodes ?? Infinity) || vCpus > Number(limits?.cpu ?? Infinity);
}

/** The node is drained, and AKS will not delete its VM until its Failed pool goes as a whole. */
function waitsForPool({ azure, kubernetes }: Witness, node: Node): boolean {
  const pool = azure.pools().find(({ name }) => name === agentPoolOf(node));
  const isDrained = kubernetes
    .podsOn(node.metadata.name)
    .every((pod) => !isWork(pod) || pod.metadata.deletionTimestamp);
  return pool?.provisioningState === 'Failed' && isDrained;
}

/** Since when each NodePool, and the cluster, has been beyond doubt too sick to repair, or small. */
function watchGroups(witness: Witness) {
  const openSinceMs = new Map<string, number>();
  const smallSinceMs = new Map<string, number>();
  const hasWorked = new Set(witness.kubernetes.list('Node').map(({ metadata }) => metadata.uid));
  let lastLaunchMs = -Infinity;
  const mark = (sinceMs: Map<string, number>, group: string, holds: boolean) =>
    holds ? sinceMs.set(group, sinceMs.get(group) ?? witness.nowMs()) : sinceMs.delete(group);

  witness.onChange('Node', ({ object: node, before, after }) => {
    if (before && after && healthOf(before) === healthOf(after)) return;
    if (isReady(node) && !hasWorked.has(node.metadata.uid)) {
      hasWorked.add(node.metadata.uid);
      lastLaunchMs = witness.nowMs();
    }
    const all = witness.kubernetes.list('Node').filter(({ metadata }) => hasWorked.has(metadata.uid));
    const groups = {
      [CLUSTER]: all,
      [nodePoolOf(node) ?? '']: all.filter((each) => nodePoolOf(each) === nodePoolOf(node)),
    };
    for (const [group, nodes] of Object.entries(groups)) {
      mark(smallSinceMs, group, nodes.length <= SMALL_GROUP_NODES);
      mark(openSinceMs, group, isEpidemic(witness, nodes));
    }
  });
  return { openSinceMs, smallSinceMs, lastLaunchMs: () => lastLaunchMs };
}

/** A cordon counts, because it is how an eviction notice shows on the Node. */
function healthOf(node: Node): string {
  return [
    node.metadata.deletionTimestamp,
    node.spec.unschedulable,
    ...badConditions(node).map(({ type }) => type),
  ].join();
}

/** Nodes that are deleted, or may have been evicted, count neither as sick nor towards the size that makes a share. */
function isEpidemic(witness: Witness, nodes: readonly Node[]): boolean {
  const isTooMany = (sick: readonly Node[]) => sick.length > nodes.length * UNHEALTHY_SHARE_MAX;
  const isSick = (node: Node) => badConditions(node).length > 0;
  if (!isTooMany(nodes.filter(isSick))) return false;
  const sure = nodes.filter((node) => !node.metadata.deletionTimestamp && !mayBeEvicted(witness, node));
  return sure.length > SMALL_GROUP_NODES && isTooMany(sure.filter(isSick));
}

function mayBeEvicted(witness: Witness, node: Node): boolean {
  if (!isSpot(node)) return false;
  if (witness.deadlineMs(node, 'Preempt') > 0) return true;
  if (isReady(node)) return false;
  return (
    witness.nowMs() < Date.parse(conditionOf(node, 'Ready')!.lastTransitionTime!) + SPOT_DOUBT_MS ||
    !witness.hasRunningVm(node.metadata.name)
  );
}
