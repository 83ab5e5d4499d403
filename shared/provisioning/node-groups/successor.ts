import { LABEL } from '../../model/labels.js';
import type { Node } from '../../model/node.js';
import { mostAlikeFirst, optionsBeside } from '../../scheduling/static/likeness.js';
import { downZones, keepsFailing } from '../../scheduling/static/outages.js';
import { plannedAs, StaticCapacity } from '../../scheduling/static/static-capacity.js';
import type { PlannedNode, Reason } from '../../scheduling/types.js';
import type { Snapshot } from '../../state/snapshot.js';
import { fleetOf, plannerInputOf } from '../fleet.js';

/** One more node of this node's NodePool, as like it as can be bought once `planned` are paid for. Modes are not asked. */
export function successorOf(node: Node, snapshot: Snapshot, planned: readonly PlannedNode[]): PlannedNode | Reason {
  const { cluster, market, nowMs } = snapshot;
  const name = node.labels[LABEL.nodePool];
  const nodePool = cluster.nodePools.find((each) => each.name === name);
  if (!nodePool) return { code: 'NodePoolGone', message: `NodePool ${name} is gone or invalid`, nodePool: name };

  const staticCapacity = new StaticCapacity({ ...plannerInputOf(snapshot, fleetOf(snapshot).nodes), cluster });
  for (const other of planned) staticCapacity.spend(other);
  // A node group keeps its balance over the zones, so there the node's own silence is not held against its zone.
  const others = cluster.nodes.filter((other) => other.name !== node.name);
  const down = (nodePool.replicas === undefined && market.avoidedZones) || downZones(others, nowMs);
  const options = mostAlikeFirst(
    node,
    optionsBeside(node, nodePool, staticCapacity),
    (offering) => down.has(offering.zone) || keepsFailing(offering, market.backoffs),
  );
  const option = options.find((each) => staticCapacity.allows(each));
  return option ? plannedAs(option) : staticCapacity.refusal(nodePool, options);
}
