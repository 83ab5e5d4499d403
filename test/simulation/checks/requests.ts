import type { JournalEntry } from '../../../emulator/azure/agent-pools.js';
import type { Node } from '../../../emulator/kubernetes/state/objects.js';
import { agentPoolOf } from '../facts.js';
import type { Witness } from '../witness.js';

// An operator's request excuses what it names, while its workflow runs, and nothing else.

export function isAskedToLeave({ orders, ownership }: Witness, node: Node): boolean {
  const { name } = node.metadata;
  const leavingNap = orders.inForce('disable-nap');
  if (ownership.isOwnNode(node)) return Boolean(leavingNap ?? orders.inForce('enable-nap'));
  const adopted = orders.inForce('adopt-pool')?.pool;
  return (
    (adopted !== undefined && adopted === agentPoolOf(node)) ||
    // In a pool that the request created, AKS's surge may have taken a machine's place.
    [name, agentPoolOf(node) ?? ''].some((each) => ownership.wasAdded(each, leavingNap?.sinceMs ?? Infinity))
  );
}

export function isAskedToWrite(witness: Witness, write: JournalEntry): boolean {
  const { action, pool, count, machines } = write;
  const { orders } = witness;
  if (action === 'upgradeImage') return orders.inForce('upgrade-pools')?.pools?.includes(pool) ?? false;
  const isAdopted = orders.inForce('adopt-pool')?.pool === pool;
  if (isAdopted && (action === 'deleteMachines' || (action === 'update' && count === machines.length))) return true;
  const leavingNap = orders.inForce('disable-nap');
  return leavingNap !== undefined && isForFixedCapacity(witness, write, leavingNap.sinceMs);
}

/** `disable-nap` may add machines to User pools, and take away those that it added. */
function isForFixedCapacity({ azure, ownership }: Witness, write: JournalEntry, sinceMs: number): boolean {
  const { action, pool, machines, named = [] } = write;
  if (action === 'delete') return ownership.wasAdded(pool, sinceMs);
  // A failed scale-up also lists machines that Azure never allocated.
  const isAdded = (machine: string) => ownership.wasAdded(machine, sinceMs) || !machines.includes(machine);
  if (action === 'deleteMachines') return ownership.wasAdded(pool, sinceMs) || named.every(isAdded);
  return azure.pools().some(({ name, mode }) => name === pool && mode === 'User');
}

/** Deleting a Node that the migration is draining does not take `force` back. */
export function isForcedMigration(witness: Witness, node: Node): boolean {
  const reason = witness.reasonFor(node);
  const wasMigrating = reason === 'Deleted' && witness.taintMs(node) < (witness.deletionMs(node) ?? 0);
  return (reason === 'Migrated' || wasMigrating) && witness.orders.inForce('disable-nap')?.force === true;
}
