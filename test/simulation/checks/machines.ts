import type { JournalEntry } from '../../../emulator/azure/agent-pools.js';
import { conditionOf, isReady, type Node } from '../../../emulator/kubernetes/state/objects.js';
import { isDisrupted, isWork, MINUTE, NODE_POOL, type NodePoolSpec, vCpusOf } from '../facts.js';
import type { Witness } from '../witness.js';
import { groundsFor } from './excuses.js';
import type { Fail } from './index.js';
import { isAskedToLeave, isAskedToWrite } from './requests.js';

/** A launch that was decided before a migration set the limits to 0 may wait this long for its pool. */
const LAUNCH_WAIT_MS = 15 * MINUTE;

/** A VM goes only when its node is closed to pods, and they and their disks have left. A silent kubelet can confirm neither. */
export function checkVmDeletions(witness: Witness, fail: Fail): void {
  const { azure, kubernetes } = witness;
  const wasReady = new Set(kubernetes.list('Node').map(({ metadata }) => metadata.uid));
  witness.onChange('Node', ({ object }) => isReady(object) && wasReady.add(object.metadata.uid));
  azure.beforeVmDeleted(({ name, state }, cause) => {
    if (cause === 'vanished' || cause === 'surgeRemoved' || state !== 'running') return;
    const what = `VM ${name} was deleted (${cause})`;
    const node = kubernetes.get('Node', name);
    const isSilent = node !== undefined && conditionOf(node, 'Ready')?.status === 'Unknown';
    const pods = kubernetes.podsOn(name).filter((pod) => isWork(pod) && !(isSilent && pod.metadata.deletionTimestamp));
    if (pods.length > 0) fail(`${what} undrained: ${pods.map(({ metadata }) => metadata.name).join(', ')}`);
    if (node && !isDisrupted(node) && wasReady.has(node.metadata.uid)) fail(`${what} while its node was open to pods`);
    if (node?.status.volumesAttached && !isSilent) fail(`${what} with a disk attached`);
  });
}

export function checkAgentPoolWrites(witness: Witness, fail: Fail): void {
  const limitSince = watchLimits(witness);
  const asks = new Map<string, JournalEntry>();
  witness.onAksWrite((write) => {
    const { action, pool, count, machines } = write;
    if (witness.ownership.isForeignPool(pool) && !isAskedToWrite(witness, write))
      fail(`foreign pool ${pool} was touched: ${action}`);
    // Unlike a lower count, deleting the pool leaves Azure no choice of machines. Each is checked as it goes.
    if (action === 'update' && count < machines.length)
      fail(`${action} set the count of pool ${pool} to ${count}, below its ${machines.length} machines`);
    // Repairing a Failed pool asks again for the VMs that Azure had no room for.
    const last = asks.get(pool);
    const ask = action === 'update' && last?.count === count ? last : write;
    asks.set(pool, ask);
    const limitOf: LimitOf = (nodePool, resource) => limitSince(ask.atMs - LAUNCH_WAIT_MS, nodePool, resource);
    if ((action === 'update' || action === 'create') && count > machines.length)
      checkLimits(witness, write, limitOf, fail);
  });
}

type LimitOf = (nodePool: string, resource: 'cpu' | 'nodes') => number;

/** Tells the widest limit that a NodePool has had since a time. Only a migration changes one. */
function watchLimits(witness: Witness) {
  const replaced: { name: string; limits: NodePoolSpec['limits']; atMs: number }[] = [];
  witness.onAppChange('NodePool', ({ before }) => {
    if (before)
      replaced.push({
        name: before.metadata.name,
        limits: (before.spec as NodePoolSpec).limits,
        atMs: witness.nowMs(),
      });
  });
  return (sinceMs: number, ...[nodePool, resource]: Parameters<LimitOf>) => {
    const recent = replaced.filter(({ name, atMs }) => name === nodePool && atMs > sinceMs);
    return Math.max(
      ...[witness.nodePool(nodePool), ...recent].map((each) => Number(each?.limits?.[resource] ?? Infinity)),
    );
  };
}

/** Counts every VM that was asked for, whether or not Azure had room for it. */
function checkLimits(witness: Witness, { pool, count }: JournalEntry, limitOf: LimitOf, fail: Fail): void {
  const grown = witness.ownPools().find(({ name }) => name === pool);
  const nodePool = grown?.nodeLabels?.[NODE_POOL];
  if (!grown || !nodePool) return;
  const others = witness
    .ownPools()
    .filter(({ name, nodeLabels }) => name !== pool && nodeLabels?.[NODE_POOL] === nodePool)
    .flatMap((other) => {
      const machines = witness.machinesOf(nodePool).filter((machine) => machine.pool === other.name);
      // AKS's own surge may have come after the launch was decided.
      return other.provisioningState.startsWith('Upgrading') ? machines.slice(0, -1) : machines;
    });
  const used = {
    nodes: others.length + count,
    cpu: others.reduce((sum, { size }) => sum + vCpusOf(size), count * vCpusOf(grown.vmSize)),
  };
  for (const resource of ['cpu', 'nodes'] as const) {
    const limit = limitOf(nodePool, resource);
    if (used[resource] > limit)
      fail(
        `growing pool ${pool} took NodePool ${nodePool} to ${used[resource]} ${resource}, over its limit of ${limit}`,
      );
  }
}

/** The app may always take its own taint off, and remove the Node of a machine that it was asked to delete. */
export function checkForeignNodes(witness: Witness, fail: Fail): void {
  const { ownership } = witness;
  const isOutOfBounds = (node: Node) => ownership.isForeignNode(node) && !isAskedToLeave(witness, node);
  witness.onAppChange('Node', ({ object, before, after }) => {
    const { name } = object.metadata;
    const isTidying =
      groundsFor(witness, object).some((reason) => ['Requested', 'Migrated'].includes(reason)) &&
      !witness.hasRunningVm(name);
    const isGivenBack = after && !ownership.isNaps(after) && isDisrupted(before) && !isDisrupted(after);
    if (isOutOfBounds(object) && !isTidying && !isGivenBack) fail(`foreign node ${name} was changed`);
  });
  witness.onPodRemoved(({ metadata, spec }) => {
    const node = witness.kubernetes.get('Node', spec.nodeName ?? '');
    if (node && isOutOfBounds(node)) fail(`pod ${metadata.name} was removed from foreign node ${spec.nodeName}`);
  });
}
