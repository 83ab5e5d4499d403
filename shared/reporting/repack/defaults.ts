import type { Cluster } from '../../model/cluster.js';
import { LABEL } from '../../model/labels.js';
import type { NodeClass, NodePool } from '../../model/node-pool.js';
import { parseCluster } from '../../model/parse/cluster.js';

const DEFAULT_NAME = 'default';

const DEFAULT_NODE_POOL = {
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodePool',
  metadata: { name: DEFAULT_NAME },
  spec: {
    template: {
      spec: {
        nodeClassRef: { group: 'karpenter.azure.com', kind: 'AKSNodeClass', name: DEFAULT_NAME },
        expireAfter: 'Never',
        requirements: Object.entries({
          [LABEL.arch]: 'amd64',
          [LABEL.os]: 'linux',
          [LABEL.capacityType]: 'on-demand',
          'karpenter.azure.com/sku-family': 'D',
        }).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
      },
    },
  },
};

export function aksDefaults(): { nodePool: NodePool; nodeClass: NodeClass } {
  const { nodePools, nodeClasses } = withDefaultClasses(parseCluster([{ body: DEFAULT_NODE_POOL }]));
  const [nodePool, nodeClass] = [nodePools[0], nodeClasses[0]];
  if (!nodePool || !nodeClass) throw new Error("AKS's default NodePool is not valid");
  return { nodePool, nodeClass };
}

/** Supplies what AKS would, where the input has no NodePool or no AKSNodeClass. */
export function withDefaults(cluster: Cluster, warn: (warning: string) => void): Cluster {
  if (cluster.nodePools.length > 0) return cluster.nodeClasses.length > 0 ? cluster : withDefaultClasses(cluster);
  warn("The input has no NodePool, so AKS's default one applies: on-demand amd64 sizes of family D.");
  return withDefaultClasses({ ...cluster, nodePools: parseCluster([{ body: DEFAULT_NODE_POOL }]).nodePools });
}

function withDefaultClasses(cluster: Cluster): Cluster {
  const missing = new Set(cluster.nodePools.map(({ nodeClassName }) => nodeClassName));
  for (const { name } of cluster.nodeClasses) missing.delete(name);
  const defaults = [...missing].map((name) => ({
    body: { apiVersion: 'karpenter.azure.com/v1beta1', kind: 'AKSNodeClass', metadata: { name } },
  }));
  return { ...cluster, nodeClasses: [...cluster.nodeClasses, ...parseCluster(defaults).nodeClasses] };
}
