import type { Offering } from '../../catalog/types.js';
import { adjust, groupBy, minBy } from '../../model/collections.js';
import { LABEL, NO_ZONE } from '../../model/labels.js';
import type { NodePool } from '../../model/node-pool.js';
import type { Option } from '../offerings/option.js';
import { leaningOf } from '../offerings/strategy.js';
import type { FleetNode } from '../types.js';
import { zoneOf } from './outages.js';
import { bestFirst, needsNoPod, type StaticCapacity } from './static-capacity.js';

/** Each size takes an agent pool in every zone. */
const SIZES_PER_ZONE_MAX = 3;

/** How many nodes a NodePool has in each zone, and what it would buy next. */
export class Spread {
  private readonly counts = new Map<string, number>();
  private readonly sizeCounts = new Map<string | undefined, number>();
  /** Each holds one zone's options, best first. Those that are shunned stand apart. */
  private readonly shelves: readonly Option[][];
  private readonly order: ReadonlyMap<Option, number>;

  constructor(
    nodePool: NodePool,
    members: readonly Pick<FleetNode, 'labels'>[],
    private readonly staticCapacity: StaticCapacity,
    private readonly isShunned: (offering: Offering) => boolean,
  ) {
    for (const member of members) this.change(member, 1);
    const options = staticCapacity.optionsOf(nodePool).filter(needsNoPod);
    this.order = new Map(options.map((option, at) => [option, at]));
    this.shelves = [...groupBy(options, ({ offering }) => `${offering.zone} ${isShunned(offering)}`).values()];
  }

  countIn(zone: string): number {
    return this.counts.get(zone) ?? 0;
  }

  change(node: Pick<FleetNode, 'labels'>, by: number): void {
    adjust(this.counts, zoneOf(node), by);
    adjust(this.sizeCounts, node.labels[LABEL.instanceType], by);
  }

  /** The best that each zone can still sell, the emptiest zone first. A shunned zone, or none, is the last resort. */
  next(): Option[] {
    const open = this.shelves.flatMap((shelf) => {
      // A budget only shrinks, so what it has refused once need not be asked for again.
      const at = shelf.findIndex((option) => this.staticCapacity.allows(option));
      shelf.splice(0, at < 0 ? shelf.length : at);
      return this.pickFrom(shelf) ?? [];
    });
    return bestFirst(open, (option) => [
      Number(this.isShunned(option.offering)),
      Number(option.offering.zone === NO_ZONE),
      this.countIn(option.offering.zone),
      this.order.get(option) ?? 0,
    ]);
  }

  /** A strategy that spreads takes the rarest of the sizes that cost little more than the best. */
  private pickFrom(shelf: readonly Option[]): Option | undefined {
    const [best] = shelf;
    if (!best) return undefined;
    const { nodePool, capacityType } = best.offering;
    const { spreadPremium } = leaningOf(nodePool, capacityType);
    if (spreadPremium === 0) return best;
    // One that is cheaper than the best stands behind it for some other fault.
    const isClose = ({ cost }: Option): boolean => cost >= best.cost && cost <= best.cost * (1 + spreadPremium);
    const otherProvisioners = shelf
      .slice(0, SIZES_PER_ZONE_MAX)
      .filter(
        (option) =>
          option.offering.capacityType === capacityType && isClose(option) && this.staticCapacity.allows(option),
      );
    return minBy(otherProvisioners, ({ offering }) => this.sizeCounts.get(offering.size.name) ?? 0);
  }
}
