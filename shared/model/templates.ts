import type { Cluster } from './cluster.js';
import type { NodeClass, NodePool } from './node-pool.js';

export type Templates = Pick<Cluster, 'nodePools' | 'nodeClasses'>;

export interface Template {
  readonly nodePool: NodePool;
  readonly nodeClass: NodeClass;
}

/** Nothing while the NodePool or its class is missing or invalid. */
export function templateNamed(name: string | undefined, { nodePools, nodeClasses }: Templates): Template | undefined {
  const nodePool = nodePools.find((each) => each.name === name);
  const nodeClass = nodeClasses.find((each) => each.name === nodePool?.nodeClassName);
  return nodePool && nodeClass && { nodePool, nodeClass };
}
