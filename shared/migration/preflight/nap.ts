import type { AgentPool } from '../../model/agent-pool.js';
import { allows, CLUSTER_WRITE } from '../../model/azure-role.js';
import { abridged } from '../../model/text.js';
import { findOtherProvisioners } from '../../state/modes.js';
import {
  type Finding,
  fail,
  given,
  type InspectedCluster,
  type PreflightFacts,
  pass,
  type Verdict,
  verdictOn,
  warn,
} from './check.js';

/** Whether managed NAP can be switched on. */
export function checkNap({ cluster, permissions, karpenters, installation }: PreflightFacts): Verdict {
  if ('error' in cluster) {
    return verdictOn({
      ClusterState: fail(`The cluster cannot be read: ${cluster.error}`, "Check its resourceId, and Joiner's access"),
    });
  }
  const { value } = cluster;
  return verdictOn({
    ClusterState: checkState(value),
    ClusterWrite: given(permissions, (held) =>
      value.napEnabled || allows(held, CLUSTER_WRITE)
        ? pass('Joiner has the access that the switch needs')
        : fail('Joiner may not update the cluster', `Give its identity ${CLUSTER_WRITE}`),
    ),
    OtherProvisioner: given(karpenters, (namespaces) => {
      // NAP's own Karpenter holds a lease too.
      const neighbours = {
        managedCluster: { ...value, napEnabled: false },
        karpenters: value.napEnabled ? [] : namespaces,
      };
      const otherProvisioners = findOtherProvisioners(neighbours, installation, true);
      return otherProvisioners.length > 0
        ? fail(
            `NAP would compete with another provisioner: ${otherProvisioners.join('; ')}`,
            'Move its workloads off, and remove it',
          )
        : pass('No other Karpenter or Joiner installation is at work');
    }),
    ...poolLimits(value),
    ...networkLimits(value),
    ...securityLimits(value),
    ...previewLimits(value),
  });
}

function checkState({ stopped, state }: InspectedCluster): Finding {
  if (stopped) return fail('The cluster is stopped', 'Run az aks start. With NAP it cannot be stopped again');
  if (state === 'Failed' || state === 'Canceled')
    return fail(`The cluster's last operation ended as ${state}`, 'Reconcile it with az aks update');
  return pass('The cluster is running');
}

function named(pools: readonly AgentPool[], test: (pool: AgentPool) => unknown): string {
  const names = pools.filter(test).map(({ name }) => name);
  return abridged(names, 5);
}

function poolLimits({ pools }: InspectedCluster): Record<string, Finding> {
  const autoscaled = named(pools, (pool) => pool.autoscaled);
  const windows = named(pools, (pool) => pool.windows);
  return {
    ClusterAutoscaler: autoscaled
      ? warn(
          `The cluster autoscaler is on for ${autoscaled}. AKS documents running it beside NAP, but has refused the switch for it`,
          'Run az aks nodepool update --disable-cluster-autoscaler for each',
        )
      : pass('No agent pool has the cluster autoscaler on'),
    Windows: windows
      ? fail(
          `NAP does not support Windows pools: ${windows}`,
          'Move their workloads to another cluster, and delete them',
        )
      : pass('No agent pool runs Windows'),
  };
}

function networkLimits(cluster: InspectedCluster): Record<string, Finding> {
  const dynamic = named(cluster.pools, (pool) => pool.podSubnetId && !hasStaticBlocks(pool));
  return {
    NetworkPlugin: checkPlugin(cluster),
    Calico:
      cluster.networkPolicy === 'calico'
        ? fail('NAP does not support Calico network policy', 'Move to Cilium: az aks update --network-dataplane cilium')
        : pass('Calico is not the network policy'),
    IPv6: cluster.ipv6 ? fail('NAP does not support IPv6', 'Use an IPv4 cluster') : pass('The cluster uses IPv4 alone'),
    DynamicIpAllocation: dynamic
      ? fail(
          `NAP does not support dynamic IP allocation from a pod subnet: ${dynamic}`,
          'Use a cluster with Azure CNI Overlay or a node subnet',
        )
      : pass('No agent pool allocates pod addresses dynamically'),
    LoadBalancer:
      cluster.loadBalancerSku === 'basic'
        ? fail('NAP does not support the Basic load balancer', 'Upgrade to the Standard load balancer')
        : pass('The load balancer is not Basic'),
  };
}

function checkPlugin({ networkPlugin = 'kubenet' }: InspectedCluster): Finding {
  if (networkPlugin === 'azure') return pass('The network plugin is Azure CNI');
  if (networkPlugin === 'none')
    return warn('A CNI of your own is not among the networks listed for NAP', 'Try it on a test cluster first');
  return fail(
    `NAP does not support the network plugin ${networkPlugin}`,
    'Run az aks update --network-plugin azure --network-plugin-mode overlay',
  );
}

function hasStaticBlocks({ podIpAllocationMode }: AgentPool): boolean {
  return podIpAllocationMode === 'StaticBlock';
}

function securityLimits({ servicePrincipal, kubernetesRbac }: InspectedCluster): Record<string, Finding> {
  return {
    ServicePrincipal: servicePrincipal
      ? fail('NAP does not support a service principal', 'Run az aks update --enable-managed-identity')
      : pass('The cluster has a managed identity'),
    KubernetesRbac: kubernetesRbac
      ? pass('Kubernetes RBAC is on')
      : fail('NAP needs Kubernetes RBAC', 'Use a cluster that was created with it'),
  };
}

/** What NAP refused during its preview, and its documentation no longer rules out. */
function previewLimits(cluster: InspectedCluster): Record<string, Finding> {
  const judge = (used: boolean, feature: string, fix = 'Check that the first nodes from NAP work'): Finding =>
    used
      ? warn(`The cluster uses ${feature}, which NAP did not support in its preview`, fix)
      : pass(`The cluster does not use ${feature}`);
  const customised = cluster.poolsWithKubeletConfig;
  return {
    KubeletConfig: judge(
      customised.length > 0,
      'custom kubelet settings',
      `Check that an AKSNodeClass has the settings of ${abridged(customised, 5)} in spec.kubelet`,
    ),
    DiskEncryptionSet: judge(cluster.diskEncryptionSet, 'a disk encryption set'),
    CustomCaTrust: judge(cluster.customCaTrust, 'custom CA certificates'),
    HttpProxy: judge(cluster.httpProxy, 'an HTTP proxy'),
    PrivateCluster: judge(cluster.privateCluster, 'a private API server'),
    StaticBlockAllocation: judge(cluster.pools.some(hasStaticBlocks), 'static blocks of pod addresses'),
  };
}
