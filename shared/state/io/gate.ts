import { findKarpenters, readCluster } from '../../kubernetes/read.js';
import type { Mode } from '../../model/node-pool.js';
import { holdSince, modeOf } from '../control.js';
import { type Action, type Authority, findOtherProvisioners, refusal } from '../modes.js';
import { openWorkflowOf } from '../workflows.js';
import type { ClusterAccess } from './context.js';

export async function readAuthority(access: ClusterAccess): Promise<Authority> {
  const { settings, installation, kubernetes } = access;
  const managedCluster = await access.managedCluster();
  const karpenters = await findKarpenters(kubernetes, access.nowMs());
  const [control, workflows] = await Promise.all([access.control.read(), access.workflows.read()]);
  const migration = workflows.find(({ ended, suspends }) => suspends && !ended);
  // A drain is of the same group as the migrations.
  const requested = openWorkflowOf(workflows, 'drain');
  return {
    mode: modeOf(control, settings.mode),
    migrationHold: requested && holdSince(control, settings.mode, requested.requestedAtMs),
    suspension: migration?.suspends && { workflow: migration.id, of: migration.suspends },
    otherProvisioners: findOtherProvisioners({ managedCluster, karpenters }, installation, settings.acceptAutoscaler),
  };
}

/** Why the mode forbids the action. Asked before every write, so that a change also stops running workflows. */
export async function askGate(
  access: ClusterAccess,
  action: Action,
  nodePoolNames: readonly (string | undefined)[],
): Promise<string | undefined> {
  const authority = await readAuthority(access);
  const { nodePools } = await readCluster(access.kubernetes, { NodePool: {} });
  const concerned = nodePools.filter(({ name }) => nodePoolNames.includes(name));
  if (action === 'launch' && concerned.length === 0) return `NodePool ${nodePoolNames.join()} is gone or invalid`;
  return [undefined, ...concerned].map((nodePool) => refusal(authority, action, nodePool)).find(Boolean);
}

/** Overrides the mode. It applies from the next call of the gate, in every instance. */
export async function setMode({ control, settings, ports }: ClusterAccess, value: Mode, setBy?: string): Promise<void> {
  const mode = { value, over: settings.mode, setBy, setAtMs: ports.clock.nowMs() };
  await control.change((latest) => Object.assign(latest, { mode }));
}
