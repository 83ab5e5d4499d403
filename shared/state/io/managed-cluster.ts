import type { ManagedCluster } from '../../catalog/types.js';
import { noteHardening } from '../../model/hardening.js';
import type { ClusterAccess } from './context.js';

/** Reads the cluster afresh, and notes a switch of Node Hardening, whoever made it. */
export async function observeManagedCluster(access: ClusterAccess): Promise<ManagedCluster> {
  const askedAtMs = access.nowMs();
  const { wire, ...cluster } = await access.resource.read();
  const enabled = wire.body.properties.enableNodeHardening ?? false;
  const hardening = await access.hardening
    .change((latest) => (wire.preview ? noteHardening(latest, enabled, askedAtMs, access.nowMs()) : latest))
    // A spot notice must be answered while storage is down. With no switch known, no pool is out of date.
    .catch(() => undefined);
  const hardened = cluster.traits.hardened || (hardening?.enabled ?? enabled);
  return { ...cluster, hardening, traits: { ...cluster.traits, hardened } };
}
