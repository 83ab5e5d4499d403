import { LABEL } from '../../model/labels.js';
import type { Node } from '../../model/node.js';
import { mostAlikeFirst, optionsBeside } from '../../scheduling/stock/likeness.js';
import { downZones, keepsFailing } from '../../scheduling/stock/outages.js';
import { plannedAs, Stock } from '../../scheduling/stock/stock.js';
import type { PlannedNode, Reason } from '../../scheduling/types.js';
import { fleetOf } from '../fleet.js';
import { PoolChooser } from '../pool-choice.js';
import { strayMachines } from '../strays.js';
import type { Survey } from '../survey.js';

/** One more node of this node's NodePool, as like it as can be bought once `planned` are paid for. Modes are not asked. */
export function successorOf(node: Node, survey: Survey, planned: readonly PlannedNode[]): PlannedNode | Reason {
  const { cluster, market, ledger, nowMs } = survey;
  const name = node.labels[LABEL.nodePool];
  const nodePool = cluster.nodePools.find((each) => each.name === name);
  if (!nodePool) return { code: 'NodePoolGone', message: `NodePool ${name} is gone or invalid`, nodePool: name };

  const fleet = [...fleetOf(survey).nodes, ...strayMachines(survey)];
  const stock = new Stock({ cluster, market, fleet, agentPools: new PoolChooser(survey, ledger).room(0) });
  for (const other of planned) stock.spend(other);
  // A node group keeps its balance over the zones, so there the node's own silence is not held against its zone.
  const others = cluster.nodes.filter((other) => other.name !== node.name);
  const down = (nodePool.replicas === undefined && market.avoidedZones) || downZones(others, nowMs);
  const options = mostAlikeFirst(
    node,
    optionsBeside(node, nodePool, stock),
    (offering) => down.has(offering.zone) || keepsFailing(offering, market.rests),
  );
  const option = options.find((each) => stock.allows(each));
  return option ? plannedAs(option) : stock.refusal(nodePool, options);
}
