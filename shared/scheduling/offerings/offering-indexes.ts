import { listOfferings } from '../../catalog/offerings.js';
import type { Offering } from '../../catalog/types.js';
import { adjust, compareText, memo } from '../../model/collections.js';
import { LABEL, type Labels, NO_ZONE } from '../../model/labels.js';
import type { NodePool } from '../../model/node-pool.js';
import type { Pod } from '../../model/pod.js';
import type { Placements } from '../placements.js';
import { Reservations } from '../reserved.js';
import type { PlannerInput } from '../types.js';
import { customLabelChoices } from './custom-labels.js';
import { OfferingIndex } from './offering-index.js';
import { DISKS, listOptions } from './option.js';

/** Known even when every size that has them is resting. */
const STANDARD_RESOURCES = ['cpu', 'memory', 'pods', 'ephemeral-storage', 'nvidia.com/gpu', DISKS];

/** Lists offerings on first need, and keeps a shop for each set of custom labels that pods have asked for. */
export class OfferingIndexes {
  /** By name. */
  readonly nodePools: readonly NodePool[];
  private readonly offerings = new Map<NodePool, readonly Offering[]>();
  private readonly offeringIndexes = new Map<string, OfferingIndex>();
  private readonly nodesByZone = new Map<string, number>();
  private readonly clusterUsesZones: boolean;

  constructor(
    private readonly input: PlannerInput,
    private readonly placements: Placements,
  ) {
    this.nodePools = input.cluster.nodePools.toSorted((a, b) => compareText(a.name, b.name));
    for (const { labels } of input.fleet) adjust(this.nodesByZone, labels[LABEL.zone] ?? '', 1);
    this.clusterUsesZones = input.cluster.pods.some(keepsZonesApart);
  }

  /** `pods` needs only one of each kind. */
  indexFor(pods: readonly Pod[]): OfferingIndex {
    const choices = this.nodePools.map((nodePool) => customLabelChoices(nodePool, pods));
    const avoidsNoZone = !this.nodesByZone.has(NO_ZONE) && (this.clusterUsesZones || pods.some(keepsZonesApart));
    return memo(this.offeringIndexes, JSON.stringify([choices, avoidsNoZone]), () => this.open(choices, avoidsNoZone));
  }

  private open(choices: readonly Labels[][], avoidsNoZone: boolean): OfferingIndex {
    const variants: [Offering, Labels][] = [];
    const names = new Set(STANDARD_RESOURCES);
    for (const [at, nodePool] of this.nodePools.entries()) {
      for (const offering of this.offeringsOf(nodePool)) {
        for (const name in offering.allocatable) names.add(name);
        for (const labels of choices[at] ?? []) variants.push([offering, labels]);
      }
    }
    const resources = [...names].sort(compareText);
    const { cluster, agentPools } = this.input;
    const daemonSets = cluster.daemonSets.toSorted((a, b) => compareText(a.name, b.name));
    const { nodePools, nodesByZone } = this;
    const reservations = Reservations.after(nodePools, []);
    const options = listOptions(variants, { daemonSets, resources, nodesByZone, agentPools, reservations });
    return new OfferingIndex(options, resources, this.placements, avoidsNoZone, this.input.market);
  }

  private offeringsOf(nodePool: NodePool): readonly Offering[] {
    return memo(this.offerings, nodePool, () => {
      const nodeClass = this.input.cluster.nodeClasses.find(({ name }) => name === nodePool.nodeClassName);
      // A node group's size is the user's word, so no pod buys from it.
      return nodeClass && nodePool.replicas === undefined ? listOfferings(nodePool, nodeClass, this.input.market) : [];
    });
  }
}

function keepsZonesApart({ spec }: Pod): boolean {
  const onZone = ({ topologyKey }: { topologyKey: string }): boolean => topologyKey === LABEL.zone;
  return spec.topologySpread.some(onZone) || spec.podAntiAffinity.some(onZone);
}
