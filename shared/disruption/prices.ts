import type { Node } from '../model/node.js';
import type { NodeClass } from '../model/node-pool.js';
import { catalogPricer, type Price } from '../provisioning/ceiling.js';
import { prepaidNodes } from '../scheduling/reserved.js';
import type { PlannerInput } from '../scheduling/types.js';

export function pricer({ cluster, fleet, market }: PlannerInput): (node: Node, nodeClass?: NodeClass) => Price {
  const priceOf = catalogPricer(market.catalog);
  const prepaid = prepaidNodes(cluster.nodePools, fleet);
  return (node, nodeClass) => priceOf(node, prepaid.has(node.name), nodeClass);
}
