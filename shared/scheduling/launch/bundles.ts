import { groupBy } from '../../model/collections.js';
import { LABEL } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import type { Group } from '../groups.js';
import type { Unit } from '../offerings/eligibility.js';
import { hasCompanion } from '../rules/daemons.js';
import { isFirstOfItsKind } from '../rules/pod-affinity.js';
import type { Topology } from '../state/topology.js';

/** Units that every rule treats alike. */
export interface Batch {
  readonly sample: Unit;
  readonly units: readonly Unit[];
}

/** What new nodes can offer a unit. */
export interface Supply {
  fitsOneNode(unit: Unit): boolean;
  countDomains(unit: Unit, topologyKey: string): number;
}

/** Ties each pod with hostname affinity to a pending pod that meets it, so that the two are packed as one. */
export function bundle(groups: readonly Group[], topology: Topology, supply: Supply): Batch[] {
  const follows = ({ sample }: Group): boolean =>
    sample.spec.podAffinity.some(({ topologyKey }) => topologyKey === LABEL.hostname);
  const followers = groups.filter(follows);
  if (followers.length === 0) return groups.map(({ sample, pods }) => ({ sample: [sample], units: pods.map(alone) }));

  const units = groups.filter((group) => !follows(group)).flatMap(({ pods }) => pods.map(alone));
  for (const { sample, pods } of leadersFirst(followers, topology)) {
    const targets = units.filter((unit) => hasCompanion(sample, unit, topology));
    const waiting = [...pods];
    if (targets.length === 0) {
      // With no pending pod to follow, it starts its own kind or follows a DaemonSet.
      const count = isFirstOfItsKind(sample, topology.termsOf(sample).affinity) ? 1 : pods.length;
      for (const unit of waiting.splice(0, count).map(alone)) {
        units.push(unit);
        targets.push(unit);
      }
    }
    const even = countEvenTargets(sample, targets, topology, supply);
    const left = deal(waiting, targets.slice(0, even), supply);
    deal(left, targets.slice(even), supply);
  }
  const groupOf = new Map(groups.flatMap(({ pods }, at) => pods.map((pod) => [pod, at] as const)));
  const alike = groupBy(units, (unit) => unit.map((pod) => groupOf.get(pod)).join());
  return [...alike.values()].map((members) => ({ sample: members[0] ?? [], units: members }));
}

function alone(pod: Pod): Pod[] {
  return [pod];
}

/** Orders followers so that one that others follow comes before them. */
function leadersFirst(followers: readonly Group[], topology: Topology): Group[] {
  const visited = new Set<Group>();
  const ordered: Group[] = [];
  const visit = (group: Group): void => {
    if (visited.has(group)) return;
    visited.add(group);
    for (const other of followers) if (hasCompanion(group.sample, [other.sample], topology)) visit(other);
    ordered.push(group);
  };
  followers.forEach(visit);
  return ordered;
}

/** Equal bundles spread evenly only when every domain gets as many of them. */
function countEvenTargets(follower: Pod, targets: readonly Unit[], topology: Topology, supply: Supply): number {
  const spread = topology.termsOf(follower).spread.find(({ key }) => key !== LABEL.hostname);
  const domains = spread && targets[0] ? supply.countDomains([...targets[0], follower], spread.key) : 0;
  return domains > 0 && domains < targets.length ? targets.length - (targets.length % domains) : targets.length;
}

/** Deals round-robin, which keeps bundles small. Returns the pods that no target has room for. */
function deal(pods: readonly Pod[], targets: Pod[][], { fitsOneNode }: Supply): Pod[] {
  let dealt = 0;
  for (const target of targets) {
    const pod = pods[dealt];
    if (!pod) break;
    if (!fitsOneNode([...target, pod])) continue;
    target.push(pod);
    targets.push(target);
    dealt++;
  }
  return pods.slice(dealt);
}
