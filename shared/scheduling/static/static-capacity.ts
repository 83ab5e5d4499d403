import { listOfferings } from '../../catalog/offerings.js';
import type { Offering } from '../../catalog/types.js';
import { compareLists, memo } from '../../model/collections.js';
import type { Labels } from '../../model/labels.js';
import type { NodeClass, NodePool } from '../../model/node-pool.js';
import { sellsOnDemand } from '../headroom.js';
import { backoffCauses, missingClass, whyNoOffering } from '../no-offering.js';
import { Budget } from '../offerings/budget.js';
import { customLabelChoices } from '../offerings/custom-labels.js';
import { listOptions, type Option } from '../offerings/option.js';
import { placeOf } from '../offerings/strategy.js';
import type { PlannedNode, PlannerInput, Reason } from '../types.js';

/** A node with none of one of these left after its DaemonSets is of no use to anybody. */
const ESSENTIALS = ['cpu', 'memory', 'pods'];

/** Sells nodes that are wanted for their number and not for any pod, within limits, quota, rests and pool slots. */
export class StaticCapacity {
  private readonly shelves = new Map<string, readonly Option[]>();
  private readonly budget: Budget;

  constructor(private readonly input: PlannerInput) {
    const { cluster, market, agentPools, fleet } = input;
    const freeSlots = agentPools?.freeSlots ?? Infinity;
    const { catalog, ceiling } = market;
    this.budget = Budget.of({ nodePools: cluster.nodePools, quota: catalog.quota, freeSlots, ceiling }, fleet, []);
  }

  /** From here on the cost ceiling refuses nothing. For replacements that lower the bill. */
  liftCeiling(): void {
    this.budget.liftCeiling();
  }

  /** In the order of the NodePool's allocation strategy, whether or not the budget allows them. */
  optionsOf(nodePool: NodePool, customLabels = customLabelChoices(nodePool, [])[0] ?? {}): readonly Option[] {
    return memo(this.shelves, JSON.stringify([nodePool.name, customLabels]), () => {
      const nodeClass = this.classOf(nodePool);
      const offerings = nodeClass ? listOfferings(nodePool, nodeClass, this.input.market) : [];
      const options = this.list(offerings.map((offering) => [offering, customLabels]));
      return bestFirst(options, ({ offering, room, labels, prepaid }) => [
        Number(room.includes(0)),
        Number(offering.scarce ?? false),
        Number(!offering.priced),
        prepaid ? -1 : placeOf(nodePool, labels),
      ]);
    });
  }

  allows(option: Option): boolean {
    return this.budget.allows(option);
  }

  /** Counts a node against the budget, wherever it was planned. */
  spend({ offering, customLabels }: PlannedNode): void {
    const [option] = this.list([[offering, customLabels]]).filter(({ prepaid }) => !prepaid);
    if (option) this.budget.spend(option);
  }

  /** Why none of these options of the NodePool can be bought. */
  refusal(nodePool: NodePool, [best]: readonly Option[]): Reason {
    const reason = (best && this.budget.check(best)) ?? this.whyNoneIsOnSale(nodePool);
    return { ...reason, message: reason.message.replace('a node for the pod', 'one more'), nodePool: nodePool.name };
  }

  private whyNoneIsOnSale(nodePool: NodePool): Reason {
    const { market } = this.input;
    const nodeClass = this.classOf(nodePool);
    if (!nodeClass) return missingClass(nodePool);
    const causes = backoffCauses(listOfferings(nodePool, nodeClass, { ...market, backoffs: [] }), market);
    if (!causes) return whyNoOffering(nodePool, nodeClass, market);
    return { code: 'Resting', message: `its sizes are set aside for now (${causes}); wait or allow others` };
  }

  private classOf({ nodeClassName }: NodePool): NodeClass | undefined {
    return this.input.cluster.nodeClasses.find(({ name }) => name === nodeClassName);
  }

  private list(variants: readonly (readonly [Offering, Labels])[]): Option[] {
    const { cluster, agentPools } = this.input;
    const { daemonSets } = cluster;
    const { reservations } = this.budget;
    return listOptions(variants, {
      daemonSets,
      resources: ESSENTIALS,
      nodesByZone: new Map(),
      agentPools,
      reservations,
    });
  }
}

/** A spot node keeps off the pods that do not tolerate it, so with no pod to ask for one, the NodePool has to. */
export function needsNoPod({ offering: { capacityType, nodePool } }: Option): boolean {
  return (
    capacityType === 'on-demand' ||
    !sellsOnDemand(nodePool) ||
    nodePool.requirements.some(({ operator, values }) => operator === 'In' && values.includes('spot'))
  );
}

export function plannedAs({ offering, customLabels }: Option): PlannedNode {
  return { offering, customLabels, pods: [] };
}

/** Lower is better, compared from the left. Equals keep their order. */
export function bestFirst(options: readonly Option[], rankOf: (option: Option) => number[]): Option[] {
  return options
    .map((option) => ({ option, rank: rankOf(option) }))
    .sort((a, b) => compareLists(a.rank, b.rank))
    .map(({ option }) => option);
}
