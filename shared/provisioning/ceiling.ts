import { capacityTypeOf, priceNode } from '../catalog/node-price.js';
import type { Catalog, CostCeiling } from '../catalog/types.js';
import { ownedNodes } from '../model/agent-pool.js';
import { sumOf } from '../model/collections.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import type { NodeClass, NodePool } from '../model/node-pool.js';
import { templateNamed } from '../model/templates.js';
import { Reservations } from '../scheduling/reserved.js';
import type { PlannedNode } from '../scheduling/types.js';
import type { Snapshot } from '../state/snapshot.js';

export interface Price {
  /** What removing the node takes off the bill, in dollars an hour. An estimate, or zero, unless `priced`. */
  readonly hourlyCost: number;
  readonly priced: boolean;
  /** A reservation pays for the VM, so only the disk is in `hourlyCost`. */
  readonly prepaid: boolean;
}

export function catalogPricer(catalog: Catalog): (node: Node, prepaid: boolean, nodeClass?: NodeClass) => Price {
  const sizes = new Map(catalog.sizes.map((size) => [size.name.toLowerCase(), size]));
  return (node, prepaid, nodeClass) => {
    const size = sizes.get(node.labels[LABEL.instanceType]?.toLowerCase() ?? '');
    if (!size) return { hourlyCost: 0, priced: false, prepaid: false };
    const billed = prepaid ? { ...size, prices: { 'on-demand': 0 } } : size;
    const hourlyCost = priceNode(node, { ...catalog, sizes: [billed] }, nodeClass) ?? 0;
    return { hourlyCost, priced: billed.prices[capacityTypeOf(node.labels)] !== undefined, prepaid };
  };
}

/** Prices Joiner's own nodes, for the planner to count against the cluster's `maxHourlyCost`. */
export function costCeilingOf(maxHourlyCost: number, snapshot: Snapshot): CostCeiling {
  const { cluster, market } = snapshot;
  const reservations = Reservations.after(cluster.nodePools, []);
  const priceOf = catalogPricer(market.catalog);
  const costOf = (node: Node): number =>
    priceOf(node, reservations.take(node), templateNamed(node.labels[LABEL.nodePool], cluster)?.nodeClass).hourlyCost;
  return { maxHourlyCost, nodeCosts: new Map(ownedNodes(snapshot).map((node) => [node.name, costOf(node)])) };
}

/** The snapshot with room under the ceiling for what these nodes cost, even if the bill is above it already. */
export function withCreditFor(leaving: readonly Node[], snapshot: Snapshot): Snapshot {
  const { ceiling } = snapshot.market;
  if (!ceiling || leaving.length === 0) return snapshot;
  const credit = sumOf(leaving, ({ name }) => ceiling.nodeCosts.get(name) ?? 0);
  const maxHourlyCost = Math.max(ceiling.maxHourlyCost, sumOf(ceiling.nodeCosts.values(), Number)) + credit;
  return { ...snapshot, market: { ...snapshot.market, ceiling: { ...ceiling, maxHourlyCost } } };
}

/** A warning for each unbounded one of the NodePools that a plan buys from. */
export function unboundedLaunches(launch: readonly PlannedNode[], hasCeiling: boolean): string[] {
  return unboundedSpending([...new Set(launch.map(({ offering }) => offering.nodePool))], hasCeiling);
}

/** A warning for each NodePool that pending pods can grow without bound. */
export function unboundedSpending(nodePools: readonly NodePool[], hasCeiling: boolean): string[] {
  return (hasCeiling ? [] : nodePools)
    .filter(({ limits, replicas }) => replicas === undefined && Object.keys(limits).length === 0)
    .map(
      ({ name }) =>
        `NodePool ${name} has no limits, so only Azure's quota bounds what it spends. Set spec.limits, or maxHourlyCost for the cluster`,
    );
}
