import type { AgentPool } from '../../model/agent-pool.js';
import { HARDENING_FEATURE } from '../../model/hardening.js';
import { toAksTaints } from '../../model/taints.js';
import { quoted } from '../../model/text.js';
import { withoutSoftEviction } from '../../provider/agent-pools/hardening.js';

const NAMESPACE = '--namespace Microsoft.ContainerService';
const KUBELET_FILE = 'remove-soft-eviction.json';

interface ClusterName {
  readonly subscriptionId: string;
  readonly resourceGroup: string;
  readonly resourceName: string;
}

export function featureRefusal(state: string, { subscriptionId }: ClusterName): string {
  const subscription = `--subscription ${quoted(subscriptionId)}`;
  return (
    `the feature flag ${HARDENING_FEATURE} is ${state}. Run \`az feature register ${subscription} ${NAMESPACE} --name ${HARDENING_FEATURE}\`` +
    ` and, once it is Registered, \`az provider register ${subscription} ${NAMESPACE}\``
  );
}

/** What brings a pool that is not Joiner's in line. A reimage hardens its nodes, but only a new pool sheds soft eviction. */
export function commandsFor(
  pool: AgentPool,
  hardened: boolean,
  cluster: ClusterName,
  pools: readonly AgentPool[],
): string[] {
  const { subscriptionId, resourceGroup, resourceName } = cluster;
  const target = ['--subscription', subscriptionId, '--resource-group', resourceGroup, '--cluster-name', resourceName];
  const az = (verb: string, name: string, ...rest: string[]): string =>
    ['az', 'aks', 'nodepool', verb, ...target, '--name', name, ...rest].map(quoted).join(' ');
  if (hardened) return [az('upgrade', pool.name, '--node-image-only')];
  return [
    `echo ${quoted(JSON.stringify(withoutSoftEviction()))} > ${KUBELET_FILE}`,
    az('add', successorName(pool, pools), ...shapeOf(pool), '--kubelet-config', KUBELET_FILE),
    `kubectl drain --selector ${quoted(`kubernetes.azure.com/agentpool=${pool.name}`)} --ignore-daemonsets --delete-emptydir-data`,
    az('delete', pool.name),
  ];
}

function shapeOf(pool: AgentPool): string[] {
  // AKS adds a spot pool's label and taint itself.
  const own = (labelsOrTaints: readonly string[]): string[] =>
    labelsOrTaints.filter((each) => !each.startsWith('kubernetes.azure.com/'));
  const flags: Record<string, readonly (string | undefined)[]> = {
    mode: [pool.system ? 'System' : 'User'],
    'node-vm-size': [pool.size],
    'node-count': pool.doubt ? [] : [String(pool.count)],
    'os-sku': [pool.osSku],
    zones: pool.zones,
    priority: pool.capacityType === 'spot' ? ['Spot'] : [],
    labels: own(Object.entries(pool.labels).map(([key, value]) => `${key}=${value}`)),
    'node-taints': [own(toAksTaints(pool.taints)).join()],
    'vnet-subnet-id': [pool.subnetId],
    'pod-subnet-id': [pool.podSubnetId],
  };
  return Object.entries(flags).flatMap(([flag, values]) => {
    const given = values.flatMap((value) => value || []);
    return given.length > 0 ? [`--${flag}`, ...given] : [];
  });
}

/** A name has 12 characters at most, so pools that share their first nine are told apart by their place. */
function successorName(pool: AgentPool, pools: readonly AgentPool[]): string {
  const stem = pool.name.slice(0, 9);
  const kin = pools.map(({ name }) => name).filter((name) => name.startsWith(stem));
  const free = Array.from({ length: 2 * kin.length }, (_, index) => `${stem}${index + 2}`).filter(
    (name) => !kin.includes(name),
  );
  return free[kin.indexOf(pool.name)] ?? stem;
}
