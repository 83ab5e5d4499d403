import { hourlyCostOf, roundCost } from '../catalog/node-price.js';
import { osDiskHourlyCost, placeOsDisk } from '../catalog/os-disk.js';
import type { Offering } from '../catalog/types.js';
import { adjust, compareText } from '../model/collections.js';
import { LABEL, type Labels } from '../model/labels.js';
import type { NodePool } from '../model/node-pool.js';
import type { FleetNode } from './types.js';

/** A node that is leaving must not make one that stays look dear. */
const STATE_ORDER = { ready: 0, starting: 1, closed: 2 };

/** How many more on-demand VMs of each size each NodePool has already paid for. */
export class Reservations {
  private constructor(private readonly counts: Map<string, number>) {}

  /** What is left once these nodes have had their share. */
  static after(nodePools: readonly NodePool[], nodes: Iterable<{ readonly labels: Labels }>): Reservations {
    const counts = new Map<string, number>();
    for (const { name, reserved = {} } of nodePools) {
      for (const [size, count] of Object.entries(reserved)) adjust(counts, keyOf(name, size), count);
    }
    const reservations = new Reservations(counts);
    for (const node of nodes) reservations.take(node);
    return reservations;
  }

  get isUsedUp(): boolean {
    return this.counts.size === 0;
  }

  copy(): Reservations {
    return new Reservations(new Map(this.counts));
  }

  covers({ labels }: { readonly labels: Labels }): boolean {
    if (this.isUsedUp || labels[LABEL.capacityType] === 'spot' || labels[LABEL.scaleSetPriority] === 'spot')
      return false;
    return this.counts.has(keyOf(labels[LABEL.nodePool], labels[LABEL.instanceType]));
  }

  /** Returns whether there was one for this node or offering. */
  take(node: { readonly labels: Labels }): boolean {
    const covered = this.covers(node);
    if (covered) adjust(this.counts, keyOf(node.labels[LABEL.nodePool], node.labels[LABEL.instanceType]), -1);
    return covered;
  }

  /** Takes one if it can, and gives the offering at the price that is then due. */
  bill(offering: Offering): Offering {
    const { nodePool, nodeClass, size, capacityType } = offering;
    if (!nodePool.reserved || capacityType === 'spot') return offering;
    if (this.take(offering)) return prepaid(offering);
    const hourlyCost = hourlyCostOf(size, capacityType, placeOsDisk(size, nodeClass));
    return { ...offering, hourlyCost, priced: size.prices[capacityType] !== undefined };
  }
}

/** The on-demand nodes that the reservations cover. The order of the fleet makes no difference. */
export function prepaidNodes(nodePools: readonly NodePool[], fleet: readonly FleetNode[]): Set<string> {
  const reservations = Reservations.after(nodePools, []);
  const candidates = fleet
    .filter((node) => reservations.covers(node))
    .sort((a, b) => STATE_ORDER[a.state] - STATE_ORDER[b.state] || compareText(a.name, b.name));
  return new Set(candidates.filter((node) => reservations.take(node)).map(({ name }) => name));
}

/** A reservation pays for the VM, which leaves the OS disk. */
export function prepaid(offering: Offering): Offering {
  const hourlyCost = roundCost(osDiskHourlyCost(placeOsDisk(offering.size, offering.nodeClass)));
  return { ...offering, hourlyCost, priced: true };
}

function keyOf(nodePool = '', size = ''): string {
  return `${nodePool} ${size.toLowerCase()}`;
}
