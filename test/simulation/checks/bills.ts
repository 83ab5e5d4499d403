import { isReady, type Node } from '../../../emulator/kubernetes/state/objects.js';
import { agentPoolOf, isWork } from '../facts.js';
import type { Witness } from '../witness.js';
import type { Fail } from './index.js';
import { isKeptEmpty } from './leftovers.js';
import { ailmentOf } from './repairs.js';

/** How long a dead VM may be billed once its repair is due. */
const DEAD_MINUTES_MAX = 60;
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
  const needs = hosts.length + kubernetes.pendingPods().length;
  let purchasesMax = PURCHASES.each * needs + PURCHASES.spare;
  const isDead = (node: Node) =>
    !isReady(node) &&
    witness.hasRunningVm(node.metadata.name) &&
    witness.nowMs() >= (ailmentOf(witness, node)?.dueMs ?? Infinity);
  const isIdle = (node: Node) =>
    isReady(node) && !isKeptEmpty(witness, node) && !kubernetes.podsOn(node.metadata.name).some(isWork);
  const clocks = [
    countMinutes(isDead, DEAD_MINUTES_MAX, 'is dead and still billed', fail),
    countMinutes(isIdle, IDLE_MINUTES_MAX, 'is empty and still billed', fail),
  ];
  return (isFree) => {
    for (const tick of clocks) tick(isFree ? witness.ownNodes() : []);
    const bought = witness.bought.size - boughtBefore;
    if (bought <= purchasesMax) return;
    fail(`${bought} VMs were bought after the changes stopped, for ${needs} nodes and waiting pods`);
    purchasesMax = Infinity;
  };
}

/** Fails a node once it has been so for that many calls on end. */
function countMinutes(holds: (node: Node) => boolean, minutesMax: number, what: string, fail: Fail) {
  let minutes = new Map<string, number>();
  return (nodes: readonly Node[]) => {
    minutes = new Map(nodes.filter(holds).map(({ metadata: { name } }) => [name, (minutes.get(name) ?? 0) + 1]));
    for (const [name, count] of minutes) if (count === minutesMax) fail(`node ${name} ${what} after ${count} minutes`);
  };
}
