import { type ClusterBody, type ClusterReading, putCluster } from '../../../azure/managed-cluster.js';
import { isBusy, isUpgrading, ownerOf } from '../../../model/agent-pool.js';
import type { ClusterAccess } from '../../../state/io/context.js';
import { holdPoolWrites, releasePoolWrites } from '../../../state/pool-hold.js';

type ClusterUpdate =
  /** The cluster is as the edit wants it, and at rest. */
  | { readonly kind: 'Done' }
  /** Azure may yet fail the operation and drop the edit, so the caller bounds how often it gets this answer. */
  | { readonly kind: 'Accepted' }
  | { readonly kind: 'Waiting' | 'Failed'; readonly cause: string };

/**
 * Takes one step towards a cluster on which `edit` changes nothing. Call it until it answers `Done` or `Failed`.
 * It keeps no state, so a repeat or a lost reply does no harm. Edits of `agentPoolProfiles` are not sent.
 */
export async function updateCluster(access: ClusterAccess, edit: (body: ClusterBody) => void): Promise<ClusterUpdate> {
  const update = await step(access, await access.resource.read(), edit);
  if (update.kind !== 'Waiting') await access.ledger.change(releasePoolWrites);
  return update;
}

async function step(
  access: ClusterAccess,
  reading: ClusterReading,
  edit: (body: ClusterBody) => void,
): Promise<ClusterUpdate> {
  const { state, pools, wire } = reading;
  // Any write would resume the operation that failed, and that may be an upgrade.
  if (state === 'Failed' || state === 'Canceled') return { kind: 'Failed', cause: lastFailure(reading) };
  if (state !== 'Succeeded') return { kind: 'Waiting', cause: `the cluster is ${state}` };
  const body = structuredClone(wire.body);
  edit(body);
  if (JSON.stringify(body) === JSON.stringify(wire.body)) return { kind: 'Done' };
  if (wire.stopped) return { kind: 'Failed', cause: 'the cluster is stopped' };

  const busy = pools.filter(isBusy);
  // Holding back its own work gains Joiner nothing while it must wait for somebody else's.
  const foreign = busy.find((pool) => ownerOf(pool) !== access.installation || isUpgrading(pool));
  if (!foreign) await access.ledger.change((ledger) => holdPoolWrites(ledger, access.nowMs()));
  const ahead = foreign ?? busy[0];
  if (ahead) return { kind: 'Waiting', cause: `agent pool ${ahead.name} is ${ahead.state}` };

  const result = await putCluster(access.sendToAzure, reading, body);
  if (result.kind === 'Accepted') return result;
  if (result.kind === 'Conflict') return { kind: 'Waiting', cause: 'another operation came first' };
  return { kind: 'Failed', cause: `AKS refused the update. ${result.failure.code}: ${result.failure.message}` };
}

function lastFailure({ state, wire: { error } }: ClusterReading): string {
  const detail = error ? ` (${error.code}: ${error.message})` : '';
  return `the cluster's last operation ended as ${state}${detail}. Reconcile it with az aks update`;
}
