import { inEvictionOrder } from '../../disruption/eviction-order.js';
import { Scheduler, type TieBreak } from '../../disruption/simulation/scheduler.js';
import { SoftRules } from '../../disruption/simulation/soft-rules.js';
import { compareText, groupBy } from '../../model/collections.js';
import { LABEL } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import { Placements } from '../../scheduling/placements.js';
import type { FleetNode, Placement } from '../../scheduling/types.js';
import type { Addition } from './pools.js';
import type { Outset } from './templates.js';

export interface Landing {
  readonly landed: readonly Placement[];
  readonly stranded: readonly Pod[];
}

/** As the nodes are drained, one after another. */
export function nodeByNode(pods: readonly Pod[]): Pod[] {
  return [...groupBy(pods, ({ nodeName }) => nodeName ?? '')]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, neighbours]) => inEvictionOrder(neighbours));
}

/** Where kube-scheduler would put pods that come in this order, with the less lucky way of breaking ties. */
export function simulate({ cluster, fleet }: Outset, additions: readonly Addition[], pods: readonly Pod[]): Landing {
  const nodes = [...fleet, ...additions.map(({ node }) => node)].sort(compareNodes);
  const play = (tieBreak: TieBreak): Landing => {
    const placements = new Placements(cluster, nodes);
    const stranded = new Scheduler(placements, new SoftRules(placements), [...cluster.pods, ...pods]).land(
      pods,
      tieBreak,
    );
    const landed = pods.flatMap((pod) => {
      const node = placements.nodeOf(pod);
      return node === undefined ? [] : [{ pod, node }];
    });
    return { landed, stranded };
  };
  const [first, last] = [play('first'), play('last')];
  return last.stranded.length > first.stranded.length ? last : first;
}

/** An order that holds once the planned nodes have joined, so that the same rehearsal then ends the same way. */
function compareNodes(a: FleetNode, b: FleetNode): number {
  const pool = ({ labels }: FleetNode): string => labels[LABEL.agentPool] ?? '';
  return compareText(pool(a), pool(b)) || compareText(a.state, b.state) || compareText(a.name, b.name);
}
