import { compareText } from '../model/collections.js';
import type { Pod } from '../model/pod.js';
import { type Group, unplaced } from './groups.js';
import type { Placements } from './placements.js';
import { preferenceScore } from './rules/node-affinity.js';
import { lackingResource } from './rules/resources.js';
import { SPREAD } from './rules/spread.js';
import { isDiscouraged } from './rules/taints.js';
import type { Host, Placement } from './types.js';

/** A pod may wait for another to be placed first, and that one for a third. */
const PASSES_MAX = 8;
const RETRIES_PER_MOVE = 20;

/** Whether a pod may use a node, beyond what kube-scheduler checks. */
export type Suits = (pod: Pod, nodeName: string) => boolean;

/** Puts pods on nodes that have room for them, and returns the rest. */
export function useRoom(groups: readonly Group[], placements: Placements, suits: Suits): Group[] {
  const hosts = hostsWithRoom(groups, placements);
  let waiting = hosts.length > 0 ? groups : [];
  for (let pass = 0; pass < PASSES_MAX && waiting.length > 0; pass++) {
    const placed = waiting.map((group) => seat(group, hosts, placements, suits));
    if (!placed.some(Boolean)) break;
    waiting = unplaced(waiting.filter(dependsOnOthers), placements);
  }
  return unplaced(groups, placements);
}

/** Open nodes that could hold the smallest of these pods, running ones first. */
export function hostsWithRoom(groups: readonly Group[], placements: Placements): Host[] {
  const least = (name: string): number =>
    groups.reduce((lowest, { sample }) => Math.min(lowest, sample.spec.requests[name] ?? 0), Infinity);
  const smallest = { cpu: least('cpu'), memory: least('memory'), pods: least('pods') };
  return [...placements.hosts.values()]
    .filter(({ node, free }) => node.state !== 'closed' && lackingResource(smallest, free) === undefined)
    .sort(({ node: a }, { node: b }) => compareText(a.state, b.state) || compareText(a.name, b.name));
}

/** Makes each move that passes the rules, trying again those that came too early. Returns the others. */
export function settle(moves: readonly Placement[], placements: Placements): Placement[] {
  let waiting = [...moves];
  for (let checks = moves.length * RETRIES_PER_MOVE; checks > 0; ) {
    checks -= waiting.length;
    const refused = waiting.filter(({ pod, node }) => {
      if (placements.check(pod, node)) return true;
      placements.add(pod, node);
      return false;
    });
    if (refused.length === waiting.length) break;
    waiting = refused;
  }
  return waiting;
}

function dependsOnOthers({ sample: { spec } }: Group): boolean {
  return spec.podAffinity.length + spec.topologySpread.length > 0;
}

function seat({ sample, pods }: Group, hosts: readonly Host[], placements: Placements, suits: Suits): number {
  const roomy = hosts.filter(({ free }) => lackingResource(sample.spec.requests, free) === undefined);
  let open = byPreference(sample, roomy).filter(({ node }) => suits(sample, node.name));
  let seated = 0;
  for (let before = -1; seated > before; ) {
    before = seated;
    // A node refused for spread may pass once more of the group is placed, so only those are tried again.
    open = open.filter(({ node }) => {
      for (let pod = pods[seated]; pod; pod = pods[++seated]) {
        const reason = placements.check(pod, node.name);
        if (reason) return reason.code === SPREAD;
        placements.add(pod, node.name);
      }
      return false;
    });
  }
  return seated;
}

function byPreference({ spec }: Pod, hosts: Host[]): Host[] {
  if (spec.preferredNodeAffinity.length === 0 && !hosts.some(({ node }) => isDiscouraged(spec, node.taints)))
    return hosts;
  return hosts
    .map((host) => ({ host, score: isDiscouraged(spec, host.node.taints) ? -1 : preferenceScore(spec, host.node) }))
    .sort((a, b) => b.score - a.score)
    .map(({ host }) => host);
}

/** Puts pods back on the nodes that were bought for them, so that a repeated round buys nothing more. */
export function keepPromises(
  groups: readonly Group[],
  promises: ReadonlyMap<string, string>,
  placements: Placements,
): void {
  const moves = groups
    .flatMap(({ pods }) => pods)
    .flatMap((pod): Placement[] => {
      const node = promises.get(pod.uid);
      return node === undefined ? [] : [{ pod, node }];
    });
  const doubtful: Placement[] = [];
  for (const { pod, node } of settle(moves, placements)) {
    // Skew depends on the order of arrival, and the plan that made the promise had found one that works.
    const starting = placements.hosts.get(node)?.node.state === 'starting';
    const reason = placements.check(pod, node);
    if (!reason || (starting && reason.code === SPREAD)) placements.add(pod, node);
    else doubtful.push({ pod, node });
  }
  settle(doubtful, placements);
}
