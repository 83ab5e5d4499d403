/** The kinds that Joiner reads or writes. The ClusterRole in `infra/` covers exactly these. */
export const KINDS = {
  Node: { apiVersion: 'v1', plural: 'nodes' },
  Pod: { apiVersion: 'v1', plural: 'pods' },
  Namespace: { apiVersion: 'v1', plural: 'namespaces' },
  Event: { apiVersion: 'v1', plural: 'events' },
  PersistentVolume: { apiVersion: 'v1', plural: 'persistentvolumes' },
  PersistentVolumeClaim: { apiVersion: 'v1', plural: 'persistentvolumeclaims' },
  DaemonSet: { apiVersion: 'apps/v1', plural: 'daemonsets' },
  Deployment: { apiVersion: 'apps/v1', plural: 'deployments' },
  StatefulSet: { apiVersion: 'apps/v1', plural: 'statefulsets' },
  PodDisruptionBudget: { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets' },
  StorageClass: { apiVersion: 'storage.k8s.io/v1', plural: 'storageclasses' },
  CSINode: { apiVersion: 'storage.k8s.io/v1', plural: 'csinodes' },
  Lease: { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' },
  NodePool: { apiVersion: 'karpenter.sh/v1', plural: 'nodepools' },
  AKSNodeClass: { apiVersion: 'karpenter.azure.com/v1beta1', plural: 'aksnodeclasses' },
} as const;

export type Kind = keyof typeof KINDS;

export function pathOf(kind: Kind, { namespace, name }: { namespace?: string; name?: string } = {}): string {
  const { apiVersion, plural } = KINDS[kind];
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  const item = name ? `/${encodeURIComponent(name)}` : '';
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${plural}${item}`;
}

export function isController(kind: string): boolean {
  return kind === 'Deployment' || kind === 'StatefulSet';
}
