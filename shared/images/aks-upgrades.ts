import type { ManagedCluster } from '../catalog/types.js';
import { isUpgrading, mayReimage, ownerOf } from '../model/agent-pool.js';
import { compareImages, lineageOf } from '../model/image-names.js';
import { abridged } from '../model/text.js';
import type { Snapshot } from '../state/snapshot.js';

export interface StalePool {
  readonly agentPool: string;
  readonly image: string;
  readonly newestImage: string;
}

/** AKS's drains and Joiner's would spend the same PodDisruptionBudgets, whoever owns the pool. */
export function aksUpgradeUnderWay({
  managedCluster,
  pools,
}: Pick<Snapshot, 'managedCluster' | 'pools'>): string | undefined {
  const names = pools.filter(isUpgrading).map(({ name }) => name);
  if (names.length > 0) return `AKS is upgrading agent pool ${abridged(names, 3, ', ')}`;
  const { state } = managedCluster;
  if (!mayReimage(state)) return undefined;
  return state?.startsWith('Upgrading')
    ? 'AKS is upgrading the cluster'
    : `the cluster is ${state}, so AKS may reimage nodes`;
}

/** What to set, if AKS reimages every pool by itself. */
export function channelWarning({ nodeOsChannel, upgradeChannel }: ManagedCluster): string | undefined {
  const legacy = upgradeChannel?.toLowerCase() === 'node-image';
  if (!legacy && nodeOsChannel?.toLowerCase() !== 'nodeimage') return undefined;
  const channel = legacy ? 'auto-upgrade channel is node-image' : 'node OS upgrade channel is NodeImage';
  const flags = `${legacy ? '--auto-upgrade-channel none ' : ''}--node-os-upgrade-channel None`;
  return `The cluster's ${channel}, so AKS reimages Joiner's agent pools itself, with no canary, outside the disruption budgets and whatever imageVersion says. To leave images to Joiner, run az aks update ${flags}`;
}

/** Pools that are not Joiner's, and so stay on an old image until somebody upgrades them. */
export function stalePools({
  pools,
  images,
  installation,
}: Pick<Snapshot, 'pools' | 'images' | 'installation'>): StalePool[] {
  return pools.flatMap((pool) => {
    const { name, image } = pool;
    const newestImage = image && images.newest[lineageOf(image)];
    const isStale = image && newestImage && ownerOf(pool) !== installation && compareImages(image, newestImage) < 0;
    return isStale ? [{ agentPool: name, image, newestImage }] : [];
  });
}
