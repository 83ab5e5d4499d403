import type { ClusterFeatures, ManagedCluster, Quota } from '../../catalog/types.js';
import type { Permission } from '../../model/azure-role.js';
import type { KubernetesNeed } from '../../model/kubernetes-role.js';
import type { Read } from './check.js';

export type InspectedCluster = ManagedCluster & ClusterFeatures;

export interface PreflightFacts {
  readonly installation: string;
  readonly hasKubeconfig: boolean;
  readonly acceptAutoscaler: boolean;
  readonly cluster: Read<InspectedCluster>;
  /** Joiner's own, on the cluster resource. */
  readonly permissions: Read<readonly Permission[]>;
  readonly denied: Read<readonly KubernetesNeed[]>;
  readonly missingCrds: Read<readonly string[]>;
  readonly karpenters: Read<readonly string[]>;
  /** Its quota is empty when only that could not be read. */
  readonly catalog: Read<{ readonly quota: Quota }>;
}
