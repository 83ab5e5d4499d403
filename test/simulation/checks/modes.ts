import { isReady, type Node } from '../../../emulator/kubernetes/state/objects.js';
import { isDisrupted } from '../facts.js';
import { MODES, type Mode } from '../orders.js';
import type { Witness } from '../witness.js';
import { groundsFor } from './excuses.js';
import type { Fail } from './index.js';

/** Any other reason to leave needs `active`. */
const MODE_FOR: Record<string, Mode> = {
  Deleted: 'observe',
  Requested: 'observe',
  Migrated: 'observe',
  Evicted: 'provision-only',
};

/** In `observe`, and beside managed NAP, the app buys nothing. Outside `active` it removes no working node unasked. */
export function checkModes(witness: Witness, fail: Fail): void {
  const demand = (needed: Mode, what: string) => {
    const mode = witness.orders.mode();
    if (MODES.indexOf(mode) < MODES.indexOf(needed)) fail(`${what} in mode ${mode}`);
  };
  const modeFor = (node: Node): Mode => {
    const grounds = groundsFor(witness, node).filter(
      (reason) => !['Requested', 'Migrated'].includes(reason) || !witness.orders.isMigrationHeld(),
    );
    // A VM that is down, and that no move has taken, is swept up in any mode that buys.
    const isDebris = !isReady(node) && witness.reasonFor(node) === undefined;
    const needs = [...grounds.map((reason) => MODE_FOR[reason]), isDebris && 'provision-only'];
    return MODES.find((mode) => needs.includes(mode)) ?? 'active';
  };
  const counts = new Map<string, number>();
  witness.onAksWrite(({ action, pool, count, machines }) => {
    const grows = (action === 'create' || action === 'update') && count > machines.length;
    // Mending a Failed pool for a node that has to leave it asks again for the VMs that Azure had no room for.
    const isLeaving = (name: string) =>
      witness.ownNodes().some((node) => node.metadata.name === name && isDisrupted(node));
    const mends = counts.get(pool) === count && machines.some(isLeaving);
    counts.set(pool, count);
    if (grows && !mends && !witness.ownership.isForeignPool(pool)) demand('provision-only', `pool ${pool} was grown`);
  });
  witness.onTaint((node) => demand(modeFor(node), `node ${node.metadata.name} was tainted`));
  witness.onPodRemoved(({ metadata, spec }) => {
    const node = witness.kubernetes.get('Node', spec.nodeName ?? '');
    if (!node) return;
    const isUnderNotice = node.spec.unschedulable && witness.deadlineMs(node, 'Preempt') > 0;
    demand(
      isUnderNotice && modeFor(node) === 'active' ? 'provision-only' : modeFor(node),
      `pod ${metadata.name} was removed`,
    );
  });
  witness.azure.beforeVmDeleted(({ name, state }, cause) => {
    const node = witness.kubernetes.get('Node', name);
    if (node && state === 'running' && cause === 'deleteMachines') demand(modeFor(node), `VM ${name} was deleted`);
  });
}
