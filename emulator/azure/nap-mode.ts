import { LABEL } from '../../shared/model/labels.js';
import type { AzureCluster } from './cluster.js';
import { aksRefusal } from './errors.js';
import type { Region } from './region.js';

export interface ProvisioningProfile {
  readonly mode?: 'Manual' | 'Auto';
  readonly defaultNodePools?: 'Auto' | 'None';
}

const FIELD = 'properties.nodeProvisioningProfile.mode';

/** Refuses a change of mode that the cluster is not ready for. */
export function checkMode(cluster: AzureCluster, region: Region, { mode = 'Manual' }: ProvisioningProfile): void {
  if ((mode === 'Auto') === cluster.napEnabled) return;
  const obstacle = mode === 'Auto' ? obstacleToAuto(cluster, region) : obstacleToManual(cluster);
  if (obstacle) throw aksRefusal(400, 'OperationNotAllowed', `${FIELD} cannot be ${mode} ${obstacle}.`, FIELD);
}

/** The cluster shows the new profile at once. Answers with what AKS then does inside it. */
export function setMode(cluster: AzureCluster, region: Region, wanted: ProvisioningProfile): () => void {
  const hasDefaults = (): boolean => cluster.napEnabled && cluster.defaultNodePools === 'Auto';
  const before = { enabled: cluster.napEnabled, defaults: hasDefaults() };
  cluster.napEnabled = wanted.mode === 'Auto';
  cluster.defaultNodePools = wanted.defaultNodePools ?? 'Auto';
  const { nap } = cluster.controlPlane;
  return () => {
    if (cluster.napEnabled && !before.enabled) nap?.enable(cluster.singleVms);
    if (hasDefaults() && !before.defaults) nap?.addDefaultNodePools();
    if (before.defaults && cluster.defaultNodePools === 'None') nap?.removeDefaultNodePools();
    if (before.enabled && !cluster.napEnabled) nap?.disable({ removeCrds: region.behaviour.disablingNapRemovesCrds });
  };
}

function obstacleToAuto(cluster: AzureCluster, { behaviour }: Region): string | undefined {
  const { network, features } = cluster.profile;
  const pools = cluster.pools();
  const isAutoscaled = features.virtualMachinesPool === 'autoscaled' || pools.some((pool) => pool.enableAutoScaling);
  if (behaviour.napRefusesAutoscaler && isAutoscaled) {
    return 'unless all AgentPools have property .properties.enableAutoScaling set to one of [false]';
  }
  const unsupported = Object.entries({
    'a Windows pool': pools.some((pool) => pool.osType === 'Windows'),
    IPv6: features.ipv6,
    'a service principal': features.servicePrincipal,
    'a Basic load balancer': features.basicLoadBalancer,
    'Calico network policy': features.calico,
    'dynamic IP allocation': network === 'pod-subnet',
    kubenet: network === 'kubenet',
    'Kubernetes RBAC off': features.kubernetesRbac === false,
  }).find(([, present]) => present);
  return unsupported && `in a cluster with ${unsupported[0]}`;
}

function obstacleToManual(cluster: AzureCluster): string | undefined {
  const { nap } = cluster.controlPlane;
  const open = nap?.openNodePools() ?? [];
  if (open.length > 0) return `until spec.limits.cpu is 0 in these NodePools: ${open.join(', ')}`;
  const labelledPools = cluster.pools().filter((pool) => pool.nodeLabels?.[LABEL.nodePool]);
  const nodes = nap?.labelledNodes() ?? labelledPools.flatMap((pool) => pool.machines);
  return nodes.length > 0 ? `while ${nodes.length} nodes have the label ${LABEL.nodePool}` : undefined;
}
