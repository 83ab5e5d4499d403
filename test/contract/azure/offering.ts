import { listOfferings } from '../../../shared/catalog/offerings.js';
import type { Catalog, ClusterTraits, Offering } from '../../../shared/catalog/types.js';
import { type CapacityType, LABEL } from '../../../shared/model/labels.js';
import { aNodeClass, aNodePool, clusterOf } from '../../support/objects.js';

export const MACHINES_MAX = 3;

/** The cheapest everyday size with 2 vCPUs that the quota covers, as Joiner would buy it. Its taint keeps workloads off. */
export function cheapestOffering(
  catalog: Catalog,
  traits: ClusterTraits,
  capacityType: CapacityType,
): Offering | undefined {
  const wanted = {
    [LABEL.capacityType]: capacityType,
    [LABEL.arch]: 'amd64',
    'karpenter.azure.com/sku-family': 'D',
    'karpenter.azure.com/sku-cpu': '2',
  };
  const { nodePools, nodeClasses } = clusterOf(
    aNodePool({
      name: 'joiner-test',
      requirements: Object.entries(wanted).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
      taints: [{ key: 'joiner-test', value: 'true', effect: 'NoSchedule' }],
    }),
    aNodeClass(),
  );
  // The spot pool stays empty.
  const isCovered = ({ size }: Offering): boolean =>
    capacityType === 'spot' ||
    [size.quotaFamily, 'cores'].every((name) => (catalog.quota[name] ?? Infinity) >= MACHINES_MAX * size.vCpus);
  return listOfferings(nodePools[0]!, nodeClasses[0]!, { catalog, traits, learned: {}, backoffs: [] })
    .filter((offering) => offering.priced && isCovered(offering))
    .sort((a, b) => a.hourlyCost - b.hourlyCost)[0];
}
