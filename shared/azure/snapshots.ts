import type { ContainerServiceClient, Snapshot as SdkSnapshot } from '@azure/arm-containerservice';
import { digest } from '../model/digest.js';
import { baseImageOf, type PoolSnapshot, type Source } from '../model/image-names.js';
import type { ClusterSettings } from '../settings.js';

const TAG = {
  installation: 'joiner-installation',
  cluster: 'joiner-cluster',
  platform: 'joiner-platform',
  family: 'joiner-family',
} as const;

export type TakenSnapshot = Omit<PoolSnapshot, 'takenAtMs'> & { readonly name: string };

/** The node pool snapshots that this installation has taken of one cluster. They live in its resource group. */
export class Snapshots {
  private readonly ownerTags: Readonly<Record<string, string>>;

  constructor(
    private readonly client: ContainerServiceClient,
    private readonly settings: ClusterSettings,
    installation: string,
  ) {
    this.ownerTags = { [TAG.installation]: installation, [TAG.cluster]: settings.resourceName.toLowerCase() };
  }

  idOf(name: string): string {
    const { subscriptionId, resourceGroup } = this.settings;
    return `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroup}/providers/Microsoft.ContainerService/snapshots/${name}`;
  }

  async list(): Promise<TakenSnapshot[]> {
    const own: TakenSnapshot[] = [];
    for await (const model of this.client.snapshots.listByResourceGroup(this.settings.resourceGroup)) {
      const isOwn = Object.entries(this.ownerTags).every(([key, value]) => model.tags?.[key] === value);
      if (isOwn) own.push(parseSnapshot(model));
    }
    return own;
  }

  /** Snapshots a pool. The name derives from the pool and its image, so a repeat makes no second one. */
  async take({ name: pool, image, version, platform, family }: Source, region: string): Promise<TakenSnapshot> {
    const name = `joiner-${digest([this.ownerTags, pool, image, version, platform, family])}`;
    const model = await this.client.snapshots.createOrUpdate(this.settings.resourceGroup, name, {
      location: region,
      tags: { ...this.ownerTags, [TAG.platform]: platform, [TAG.family]: family },
      snapshotType: 'NodePool',
      creationData: { sourceResourceId: `${this.settings.resourceId}/agentPools/${pool}` },
    });
    return parseSnapshot(model);
  }

  delete(name: string): Promise<void> {
    return this.client.snapshots.delete(this.settings.resourceGroup, name);
  }
}

function parseSnapshot({ name = '', nodeImageVersion = '', kubernetesVersion, tags }: SdkSnapshot): TakenSnapshot {
  const [platform = '', family = ''] = [tags?.[TAG.platform], tags?.[TAG.family]];
  return { name, image: baseImageOf(nodeImageVersion), version: kubernetesVersion, platform, family };
}
