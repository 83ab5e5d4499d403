import { conditionOf, isReady, type Node } from '../../../emulator/kubernetes/state/objects.js';
import { agentPoolOf, isWork, MINUTE, nodePoolOf } from '../facts.js';
import type { Witness } from '../witness.js';
import type { Fail } from './index.js';
import { isKeptEmpty } from './leftovers.js';
import { isBudgetUsedUp } from './node-budgets.js';
import { ailmentOf } from './repairs.js';

/** How long a dead VM may be billed once its repair is due. */
const DEAD_MINUTES_MAX = 60;
/** After a fresh node has failed, the next may wait this long. */
const DOUBT_MS = 60 * MINUTE;
/** A VM that is not Ready by then has failed to join. */
const JOIN_MS = 15 * MINUTE;
/** How long a node may stand empty. It outlasts `consolidateAfter`, a canary's soak and a drain that is blocked. */
const IDLE_MINUTES_MAX = 45;
/** Each node and waiting pod may need a VM for a repair, an upgrade and a consolidation, and a cluster a few canaries. */
const PURCHASES = { each: 3, spare: 8 };

/**
 * What a cluster's owner pays for once changes and faults have stopped. Answers with a function to call every minute,
 * which is told whether the app was free to act in it.
 */
export function watchBills(witness: Witness, fail: Fail): (isFree: boolean) => void {
  const { kubernetes } = witness;
  const boughtBefore = witness.bought.size;
  const hosts = kubernetes.list('Node').filter((node) => agentPoolOf(node) !== 'system');
  const waiting = kubernetes.pendingPods().length;
  let needs: number | undefined;
  let hasOverspent = false;
  const isDead = (node: Node) =>
    !isReady(node) &&
    witness.hasRunningVm(node.metadata.name) &&
    witness.nowMs() >= (ailmentOf(witness, node)?.dueMs ?? Infinity);
  const isIdle = (node: Node) =>
    isReady(node) && !isKeptEmpty(witness, node) && !kubernetes.podsOn(node.metadata.name).some(isWork);
  const clocks = [
    countMinutes(isDead, DEAD_MINUTES_MAX, 'is dead and still billed', fail, (node) => freshNodesFail(witness, node)),
    countMinutes(isIdle, IDLE_MINUTES_MAX, 'is empty and still billed', fail, (node) => isBudgetUsedUp(witness, node)),
  ];
  return (isFree) => {
    for (const tick of clocks) tick(isFree ? witness.ownNodes() : []);
    // The pods of a change at the very last moment show only at the first call.
    needs ??= hosts.length + Math.max(waiting, kubernetes.pendingPods().length);
    const bought = witness.bought.size - boughtBefore;
    if (hasOverspent || bought <= PURCHASES.each * needs + PURCHASES.spare) return;
    fail(`${bought} VMs were bought after the changes stopped, for ${needs} nodes and waiting pods`);
    hasOverspent = true;
  };
}

/** Whether a fresh node of its NodePool has lately failed to join, or died too. Dead nodes are then rightly kept. */
function freshNodesFail(witness: Witness, node: Node): boolean {
  const nodePool = nodePoolOf(node);
  const isRecent = (failedMs: number) => witness.nowMs() >= failedMs && witness.nowMs() < failedMs + DOUBT_MS;
  const dead = witness.nodesOf(nodePool).filter((each) => !isReady(each) && witness.hasRunningVm(each.metadata.name));
  const diedMs = (each: Node) => Date.parse(conditionOf(each, 'Ready')?.lastTransitionTime ?? '');
  const firstDeathMs = Math.min(...dead.map(diedMs));
  return (
    witness.vmsThatNeverJoined().some((vm) => vm.nodePool === nodePool && isRecent(vm.atMs + JOIN_MS)) ||
    dead.some((each) => Date.parse(each.metadata.creationTimestamp ?? '') > firstDeathMs && isRecent(diedMs(each)))
  );
}

/** Fails a node once it has been so for that many calls on end, not counting those in which it is excused. */
function countMinutes(
  holds: (node: Node) => boolean,
  minutesMax: number,
  what: string,
  fail: Fail,
  isExcused = (_: Node) => false,
) {
  let minutes = new Map<string, number>();
  return (nodes: readonly Node[]) => {
    const before = minutes;
    minutes = new Map();
    for (const node of nodes.filter(holds)) {
      const { name } = node.metadata;
      const count = (before.get(name) ?? 0) + Number(!isExcused(node));
      minutes.set(name, count);
      if (count === minutesMax && count !== before.get(name)) fail(`node ${name} ${what} after ${count} minutes`);
    }
  };
}
