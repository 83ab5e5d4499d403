import { memo, sumOf } from '../../model/collections.js';
import { LABEL, labelOf } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import type { Group } from '../groups.js';
import type { Budget } from '../offerings/budget.js';
import type { Unit } from '../offerings/eligibility.js';
import type { Choice, OfferingIndex } from '../offerings/offering-index.js';
import type { Placements } from '../placements.js';
import type { PodSet } from '../state/pod-sets.js';
import type { Storage } from '../state/storage.js';
import type { Batch } from './bundles.js';

/** The pods of a set, or the users of a shared disk. */
type Leaders = PodSet | string;

/** Pending pods that must share a domain with another pod, and the domains in which they can get a node. */
interface Tie {
  readonly key: string;
  readonly domains: ReadonlySet<string | undefined>;
  readonly count: number;
  /** Their own spread or anti-affinity keeps them from all being in one domain. */
  readonly scattered: boolean;
}

/** Steers a pod to a domain in which those that follow it, by affinity or through a shared disk, can run too. */
export class Followers {
  private readonly ties = new Map<Leaders, Tie[]>();

  constructor(
    batches: readonly Batch[],
    private readonly placements: Placements,
    offeringIndex: OfferingIndex,
    budget: Budget,
  ) {
    for (const { sample, units } of batches) {
      const links = sample.flatMap((pod) => linksOf(pod, placements));
      const demand = links.length > 0 && offeringIndex.demandOf(sample);
      if (!demand) continue;
      for (const { leaders, key } of links) {
        const domains = new Set(
          offeringIndex.choose(sample, demand, [key], budget).map(({ option }) => labelOf(option.labels, key)),
        );
        const scattered = sample.some((pod) => scattersOver(key, pod, placements));
        memo(this.ties, leaders, () => []).push({ key, domains, count: units.length, scattered });
      }
    }
  }

  needSeveralDomains(unit: Unit): boolean {
    return this.tiesTo(unit).some(({ scattered }) => scattered);
  }

  /** Those that strand the fewest followers first, and otherwise as given. */
  rank(unit: Unit, choices: readonly Choice[]): readonly Choice[] {
    const ties = this.tiesTo(unit);
    if (ties.length === 0) return choices;
    const stranded = ({ option }: Choice): number =>
      sumOf(ties, ({ key, domains, count }) => (domains.has(labelOf(option.labels, key)) ? 0 : count));
    return [...choices].sort((a, b) => stranded(a) - stranded(b));
  }

  private tiesTo(unit: Unit): Tie[] {
    const { topology, storage } = this.placements;
    const roles = unit.flatMap((pod): Leaders[] => [...topology.sets.containing(pod), ...sharedDisksOf(pod, storage)]);
    return [...new Set(roles)].flatMap((leaders) => this.ties.get(leaders) ?? []);
  }
}

/** These groups and the pending pods that they follow, however indirectly, in the order of `all`. */
export function withLeaders(groups: readonly Group[], all: readonly Group[], placements: Placements): Group[] {
  const found = new Set(groups);
  for (const { sample } of found) {
    for (const { set } of placements.topology.termsOf(sample).affinity) {
      for (const group of all) if (set.has(group.sample)) found.add(group);
    }
  }
  return all.filter((group) => found.has(group));
}

function scattersOver(topologyKey: string, pod: Pod, { topology }: Placements): boolean {
  const { spread, antiAffinity } = topology.termsOf(pod);
  return [...spread, ...antiAffinity].some(({ key, set }) => key === topologyKey && set.has(pod));
}

function linksOf(pod: Pod, { topology, storage }: Placements): { leaders: Leaders; key: string }[] {
  const terms = topology.termsOf(pod).affinity.filter(({ key }) => key !== LABEL.hostname);
  return [
    ...terms.map(({ key, set }) => ({ key, leaders: set })),
    ...sharedDisksOf(pod, storage).map((disk) => ({ key: LABEL.zone, leaders: disk })),
  ];
}

function sharedDisksOf(pod: Pod, storage: Storage): string[] {
  return storage.mountsOf(pod).flatMap(({ sharedDisk }) => sharedDisk ?? []);
}
