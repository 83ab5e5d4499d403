import type { ContainerServiceClient } from '@azure/arm-containerservice';
import type { PipelineResponse } from '@azure/core-rest-pipeline';
import { z } from 'zod';
import { foldName } from '../catalog/rows.js';
import { traitsOf } from '../catalog/traits.js';
import type { ManagedCluster } from '../catalog/types.js';
import type { AzureFailure } from '../model/agent-pool.js';
import type { ClusterSettings } from '../settings.js';
import { parseFailure, parsePools } from './pool-model.js';

const clusterBody = z.looseObject({
  eTag: z.string().optional(),
  properties: z.looseObject({
    enableNodeHardening: z.boolean().nullish(),
    nodeProvisioningProfile: z
      .looseObject({ mode: z.string().nullish(), defaultNodePools: z.string().nullish() })
      .nullish(),
  }),
});

/** The cluster as it is on the wire, with the fields that the SDK drops. */
export type ClusterBody = z.output<typeof clusterBody>;

export interface ClusterReading extends ManagedCluster {
  readonly wire: {
    readonly body: ClusterBody;
    /** With the API version that answered. */
    readonly url: string;
    readonly preview: boolean;
    readonly stopped: boolean;
    /** Why the last operation failed. */
    readonly error?: AzureFailure;
  };
}

export async function readManagedCluster(
  client: ContainerServiceClient,
  settings: ClusterSettings,
): Promise<ClusterReading> {
  let reply: PipelineResponse | undefined;
  const model = await client.managedClusters.get(settings.resourceGroup, settings.resourceName, {
    onResponse: (response) => {
      reply = response;
    },
  });
  const url = reply?.request.url ?? '';
  const pools = parsePools(model.agentPoolProfiles ?? []);
  return {
    region: foldName(model.location),
    version: model.currentKubernetesVersion,
    state: model.provisioningState,
    nodeOsChannel: model.autoUpgradeProfile?.nodeOSUpgradeChannel,
    upgradeChannel: model.autoUpgradeProfile?.upgradeChannel,
    napEnabled: model.nodeProvisioningProfile?.mode === 'Auto',
    pools,
    traits: traitsOf({
      ...model.networkProfile,
      hasPodSubnet: pools.some(({ podSubnetId }) => podSubnetId),
      nodeResourceGroup: model.nodeResourceGroup,
      hardened: settings.hardened,
    }),
    wire: {
      body: clusterBody.parse(JSON.parse(reply?.bodyAsText ?? '')),
      url,
      preview: /api-version=[\d-]+preview/.test(url),
      stopped: model.powerState?.code === 'Stopped',
      error: model.status?.provisioningError && parseFailure(model.status.provisioningError),
    },
  };
}

/** The user kubeconfig, which is a secret on clusters without Entra integration. */
export async function readUserKubeconfig(client: ContainerServiceClient, settings: ClusterSettings): Promise<string> {
  const { resourceGroup, resourceName } = settings;
  const { kubeconfigs } = await client.managedClusters.listClusterUserCredentials(resourceGroup, resourceName, {
    format: 'exec',
  });
  return new TextDecoder().decode(kubeconfigs?.[0]?.value);
}
