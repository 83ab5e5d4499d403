import type { Cluster } from '../../model/cluster.js';
import { LABEL } from '../../model/labels.js';
import type { Node } from '../../model/node.js';
import { mustMove, podKey } from '../../model/pod.js';
import { abridged, counted } from '../../model/text.js';
import type { Plan } from '../../scheduling/types.js';
import type { StandIn } from './stand-ins.js';

// What the reader of a repack must know before believing its saving.

export function remarksOn({ nodes, pods }: Cluster, old: ReadonlyMap<string, Node>): string[] {
  const known = new Set(nodes.map(({ name }) => name));
  const adrift = pods.filter((pod) => pod.nodeName !== undefined && !known.has(pod.nodeName) && mustMove(pod));
  const remarks = [
    nodes.length > 0 &&
      old.size === 0 &&
      'Every node is in a System pool, which Joiner leaves as it is, so there is nothing to repack.',
    adrift.length > 0 &&
      `${counted(adrift.length, 'pod')} left out for being bound to a node that is not in the input: ${abridged(adrift.map(podKey), 3)}`,
  ];
  return remarks.filter((remark) => remark !== false);
}

export function assumptionsOf({ launch }: Plan, standIns: readonly StandIn[], ownNodePools: boolean): string[] {
  if (launch.length === 0) return [];
  const maxPods = launch.reduce((most, { offering }) => Math.max(most, offering.maxPods), 0);
  const used = standIns.filter(({ nodePool }) =>
    launch.some(({ offering }) => offering.nodePool.name === nodePool.name),
  );
  const assumptions = [
    'Every pod on a non-System node is placed afresh, whatever protects it from eviction. None moves to a System node.',
    `Nodes are sized by today's requests and hold up to ${maxPods} pods. Only pods' own rules spread them over zones.`,
    !ownNodePools &&
      "New nodes keep to the cluster's present zones, and a pod keeps its architecture and stays spot or on-demand.",
    ...used.map(
      ({ nodePool, traits }) => `NodePool ${nodePool.name} stands in for an agent pool: ${traits.join('; ')}.`,
    ),
    used.some(({ traits }) => traits.includes('selected by name')) &&
      `Selectors on agentpool are met by the stand-in. With Joiner they must name ${LABEL.nodePool} or a label of yours.`,
  ];
  return assumptions.filter((assumption) => assumption !== false);
}
