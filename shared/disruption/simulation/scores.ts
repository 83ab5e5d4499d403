import { sumOf } from '../../model/collections.js';
import { LABEL, labelOf } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import { preferenceScore } from '../../scheduling/rules/node-affinity.js';
import { isDiscouraged } from '../../scheduling/rules/taints.js';
import type { Host } from '../../scheduling/types.js';
import type { SoftTerms } from './soft-rules.js';

/** One spread that is scored: the pod's own, or a default one. */
export interface Crowd {
  readonly key: string;
  readonly maxSkew: number;
  /** The pods that it counts, by domain. */
  readonly counts: ReadonlyMap<string, number>;
}

const SCORE_MAX = 100;
/** Those of kube-scheduler's default profile. The two resource scores weigh 1. */
const WEIGHT = { taints: 3, nodeAffinity: 2, podAffinity: 2, spread: 2 };

/** The total that kube-scheduler gives each of the nodes that passed its filters. */
export function scoreHosts(
  { spec }: Pod,
  hosts: readonly Host[],
  affinity: SoftTerms['affinity'],
  crowds: readonly Crowd[],
): number[] {
  const { cpu = 0, memory = 0 } = spec.requests;
  const totals = hosts.map(
    (host) =>
      resourceScore(host, cpu, memory) - (isDiscouraged(spec, host.node.taints) ? WEIGHT.taints * SCORE_MAX : 0),
  );
  const add = (weight: number, shares: readonly number[]): void => {
    shares.forEach((share, at) => {
      totals[at] = (totals[at] ?? 0) + weight * Math.floor(SCORE_MAX * share);
    });
  };
  if (spec.preferredNodeAffinity.length > 0)
    add(WEIGHT.nodeAffinity, shareOfHighest(hosts.map(({ node }) => preferenceScore(spec, node))));
  if (affinity.length > 0) add(WEIGHT.podAffinity, affinityShares(hosts, affinity));
  if (crowds.length > 0) add(WEIGHT.spread, spreadShares(hosts, crowds));
  return totals;
}

/** LeastAllocated and BalancedAllocation. */
function resourceScore({ node: { allocatable }, free }: Host, cpu: number, memory: number): number {
  const cpuLeft = Math.max(0, (free.cpu ?? 0) - cpu) / (allocatable.cpu || 1);
  const memoryLeft = Math.max(0, (free.memory ?? 0) - memory) / (allocatable.memory || 1);
  const leastAllocated = Math.floor((Math.floor(SCORE_MAX * cpuLeft) + Math.floor(SCORE_MAX * memoryLeft)) / 2);
  if (cpu + memory === 0) return leastAllocated;
  return leastAllocated + Math.floor(SCORE_MAX * (1 - Math.abs(cpuLeft - memoryLeft) / 2));
}

function affinityShares(hosts: readonly Host[], affinity: SoftTerms['affinity']): number[] {
  const pulls = hosts.map(({ node }) => sumOf(affinity, ({ weight, term }) => weight * term.tally.around(node)));
  const lowest = Math.min(...pulls);
  return shareOfHighest(pulls.map((pull) => pull - lowest));
}

function spreadShares(hosts: readonly Host[], crowds: readonly Crowd[]): number[] {
  const penalties = hosts.map(() => 0);
  for (const { key, maxSkew, counts } of crowds) {
    const domains = hosts.map(({ node }) => labelOf(node.labels, key));
    const weight = Math.log(2 + (key === LABEL.hostname ? hosts.length : new Set(domains).size));
    domains.forEach((domain, at) => {
      if (domain === undefined) return;
      penalties[at] = (penalties[at] ?? 0) + (counts.get(domain) ?? 0) * weight + maxSkew - 1;
    });
  }
  const rounded = penalties.map(Math.round);
  const [lowest, highest] = [Math.min(...rounded), Math.max(...rounded)];
  return rounded.map((penalty) => (highest === 0 ? 1 : (highest + lowest - penalty) / highest));
}

function shareOfHighest(values: readonly number[]): number[] {
  const highest = Math.max(...values);
  return values.map((value) => value / (highest || 1));
}
