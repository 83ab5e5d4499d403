import type { ContainerServiceClient } from '@azure/arm-containerservice';
import {
  createHttpHeaders,
  createPipelineRequest,
  isRestError,
  type PipelineRequest,
  type PipelineResponse,
} from '@azure/core-rest-pipeline';
import { z } from 'zod';
import { foldName } from '../catalog/rows.js';
import { traitsOf } from '../catalog/traits.js';
import type { ManagedCluster } from '../catalog/types.js';
import type { AzureFailure } from '../model/agent-pool.js';
import { HOUR_MS } from '../model/time.js';
import type { Clock } from '../ports.js';
import type { ClusterSettings } from '../settings.js';
import { refusalOf, type WriteResult } from './agent-pools.js';
import { parseFailure, parsePools } from './pool-model.js';
import { refusesPreview } from './preview.js';
import { unexpectedReply } from './replies.js';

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

const PREVIEW_RETRY_MS = HOUR_MS;

/** Reads a managed cluster in one request: through the preview API, or the stable one where that is refused. */
export class ClusterResource {
  private previewRefusedAtMs = -Infinity;

  constructor(
    private readonly clients: Readonly<Record<'stable' | 'preview', ContainerServiceClient>>,
    private readonly clock: Clock,
    private readonly settings: ClusterSettings,
  ) {}

  async read(): Promise<ClusterReading> {
    const { clients, clock, settings } = this;
    if (clock.nowMs() - this.previewRefusedAtMs < PREVIEW_RETRY_MS) return readManagedCluster(clients.stable, settings);
    try {
      return await readManagedCluster(clients.preview, settings);
    } catch (error) {
      if (!isRestError(error) || !error.response || !refusesPreview(error.response)) throw error;
      // If this fails too, the version was not the cause.
      const reading = await readManagedCluster(clients.stable, settings);
      this.previewRefusedAtMs = clock.nowMs();
      return reading;
    }
  }
}

/** Signs a request and sends it to Resource Manager. */
export type SendToAzure = (request: PipelineRequest) => Promise<PipelineResponse>;

/** Writes `body` over the cluster, unless that has changed since the reading. It does not wait for the operation. */
export async function putCluster(send: SendToAzure, { wire }: ClusterReading, body: ClusterBody): Promise<WriteResult> {
  const { eTag } = wire.body;
  if (!eTag) throw new Error('Azure described the cluster without an ETag');
  // Scaling a pool leaves the cluster's ETag as it is, so nothing could guard a count sent here.
  // AKS leaves the pools alone when an update has no profiles.
  const properties = { ...body.properties, agentPoolProfiles: undefined };
  const response = await send(
    createPipelineRequest({
      url: wire.url,
      method: 'PUT',
      headers: createHttpHeaders({ 'content-type': 'application/json', 'if-match': eTag }),
      body: JSON.stringify({ ...body, properties }),
    }),
  );
  const { status, headers } = response;
  if (status < 300) return { kind: 'Accepted', operationUrl: headers.get('azure-asyncoperation') };
  const refusal = refusalOf(response);
  if (refusal) return refusal;
  throw unexpectedReply(response, 'an update of the cluster');
}
