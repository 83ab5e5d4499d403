import type { Offering } from '../../catalog/types.js';
import { groupBy, minBy } from '../../model/collections.js';
import { LABEL, NO_ZONE } from '../../model/labels.js';
import type { NodePool } from '../../model/node-pool.js';
import { downZones, keepsFailing, zoneOf } from '../../scheduling/static/outages.js';
import { Spread } from '../../scheduling/static/zones.js';
import { type Candidate, isFreeMember } from '../candidates.js';
import type { Decision } from '../decision.js';
import { proposeSuccessor } from '../one-for-one.js';
import { leastDisruptiveFirst } from './scale-down.js';

const WORK_MAX = 1_000_000;

/** Moves members, launch first, until no zone has two more than another that can sell one. */
export function rebalance(decision: Decision, nodePool: NodePool, members: readonly Candidate[]): void {
  const { fleet, cluster, market, nowMs } = decision.input;
  // While a node is coming, going or silent, the counts are about to change anyway.
  const all = fleet.filter(({ labels }) => labels[LABEL.nodePool] === nodePool.name);
  if (members.length !== nodePool.replicas || all.length !== members.length || members.length < 2) return;

  const down = downZones(cluster.nodes, nowMs);
  const isShunned = (offering: Offering): boolean =>
    offering.zone === NO_ZONE || down.has(offering.zone) || keepsFailing(offering, market.backoffs);
  const spread = new Spread(nodePool, all, decision.staticCapacity, isShunned);
  const free = leastDisruptiveFirst(
    members.filter((member) => isFreeMember(member) && !member.downtime && !decision.isTaken(member)),
  );
  const queues = groupBy(free, ({ node }) => zoneOf(node));
  const isSpent = decision.simulation.allow(WORK_MAX);
  while (!isSpent()) {
    const option = spread.next().find(({ offering }) => !isShunned(offering));
    const left = [...queues.keys()].filter((zone) => queues.get(zone)?.length);
    const from = minBy(left, (zone) => -spread.countIn(zone));
    if (!option || from === undefined) return;
    const to = option.offering.zone;
    if (spread.countIn(from) - spread.countIn(to) < 2) return;
    const member = queues.get(from)?.shift();
    const moves =
      member &&
      decision.attempt(member, 'Rebalanced', () =>
        proposeSuccessor(decision, member, nodePool, ({ offering }) => offering.zone === to && !isShunned(offering)),
      );
    if (!moves) continue;
    spread.change(member.node, -1);
    spread.change(option, 1);
  }
}
