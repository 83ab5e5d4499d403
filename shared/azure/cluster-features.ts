import { z } from 'zod';
import type { ClusterFeatures } from '../catalog/types.js';
import type { ClusterReading } from './managed-cluster.js';

const choice = z.string().toLowerCase().nullish();

const properties = z.object({
  aadProfile: z.object({ managed: z.boolean().nullish() }).nullish(),
  servicePrincipalProfile: z.object({ clientId: choice }).nullish(),
  enableRBAC: z.boolean().nullish(),
  networkProfile: z
    .object({
      networkPlugin: choice,
      networkPolicy: choice,
      loadBalancerSku: choice,
      ipFamilies: z.array(choice).nullish(),
    })
    .nullish(),
  apiServerAccessProfile: z.object({ enablePrivateCluster: z.boolean().nullish() }).nullish(),
  diskEncryptionSetID: z.string().nullish(),
  securityProfile: z.object({ customCATrustCertificates: z.array(z.unknown()).nullish() }).nullish(),
  httpProxyConfig: z
    .object({ httpProxy: z.string().nullish(), httpsProxy: z.string().nullish(), enabled: z.boolean().nullish() })
    .nullish(),
  agentPoolProfiles: z.array(z.object({ name: z.string(), kubeletConfig: z.unknown().optional() })).nullish(),
});

export function parseClusterFeatures(wire: Pick<ClusterReading['wire'], 'body' | 'stopped'>): ClusterFeatures {
  const { networkProfile: network, httpProxyConfig: proxy, ...rest } = properties.parse(wire.body.properties);
  return {
    stopped: wire.stopped,
    entra: rest.aadProfile?.managed ?? false,
    // A cluster with a managed identity shows the client id `msi`.
    servicePrincipal: (rest.servicePrincipalProfile?.clientId ?? 'msi') !== 'msi',
    kubernetesRbac: rest.enableRBAC ?? true,
    networkPlugin: network?.networkPlugin ?? undefined,
    networkPolicy: network?.networkPolicy ?? undefined,
    loadBalancerSku: network?.loadBalancerSku ?? undefined,
    ipv6: network?.ipFamilies?.includes('ipv6') ?? false,
    privateCluster: rest.apiServerAccessProfile?.enablePrivateCluster ?? false,
    diskEncryptionSet: Boolean(rest.diskEncryptionSetID),
    customCaTrust: Boolean(rest.securityProfile?.customCATrustCertificates?.length),
    httpProxy: Boolean(proxy?.httpProxy || proxy?.httpsProxy) && proxy?.enabled !== false,
    poolsWithKubeletConfig: (rest.agentPoolProfiles ?? []).filter((pool) => pool.kubeletConfig).map(({ name }) => name),
  };
}
