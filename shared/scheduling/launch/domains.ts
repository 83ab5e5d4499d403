import { groupBy, memo } from '../../model/collections.js';
import { LABEL, labelOf } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import type { Budget } from '../offerings/budget.js';
import type { Unit } from '../offerings/eligibility.js';
import type { OfferingIndex, Tier } from '../offerings/offering-index.js';
import { nodeOf, type Option } from '../offerings/option.js';
import type { Vector } from '../packing/problem.js';
import type { Placements } from '../placements.js';
import { lackingResource } from '../rules/resources.js';
import { SPREAD } from '../rules/spread.js';
import type { PodSet } from '../state/pod-sets.js';
import type { FleetNode, Host } from '../types.js';
import type { Batch } from './bundles.js';
import { Followers } from './followers.js';

const PASSES_MAX = 8;

/** Units to buy room for, and where. */
export interface Order extends Batch {
  readonly demand: Vector;
  readonly tier: Tier;
}

export interface Assignment {
  readonly orders: Order[];
  /** The pods whose domain was chosen, in the sequence that makes each choice valid. Some found room on a node. */
  readonly sequence: Map<Pod, string | undefined>;
}

export interface Setting {
  readonly placements: Placements;
  readonly offeringIndex: OfferingIndex;
  readonly budget: Budget;
  /** Nodes with room, which a spread may open up once other domains have caught up. */
  readonly hosts: readonly Host[];
  suits(pod: Pod, nodeName: string): boolean;
}

/**
 * Settles the rules that span nodes, such as zone spread, by choosing each such pod's domain before packing.
 * What is left is a packing problem in which those pods merely have fewer options.
 */
export function chooseDomains(batches: readonly Batch[], setting: Setting): Assignment {
  const chooser = new DomainChooser(batches, setting);
  const undo = setting.placements.checkpoint();
  let waiting = batches;
  for (let pass = 0, progress = true; progress && pass < PASSES_MAX; pass++) {
    const before = chooser.assignment.sequence.size;
    waiting = waiting.map((batch) => chooser.direct(batch)).filter(({ units }) => units.length > 0);
    progress = chooser.assignment.sequence.size > before;
  }
  // A pod is not held back by followers that no domain would take.
  for (const batch of waiting) if (batch.sample.length > 1) chooser.direct(leadersOf(batch));
  undo();
  return chooser.assignment;
}

function leadersOf({ sample, units }: Batch): Batch {
  return { sample: sample.slice(0, 1), units: units.map((unit) => unit.slice(0, 1)) };
}

class DomainChooser {
  readonly assignment: Assignment = { orders: [], sequence: new Map() };
  /** The topology keys by which pending pods select a set, and whether its members must be given a domain for them. */
  private readonly watched = new Map<PodSet, { keys: Set<string>; binding: boolean }>();
  /** One imagined node stands for all that an option will buy, and makes its domains count. */
  private readonly probes = new Map<Option, FleetNode>();
  private readonly followers: Followers;

  constructor(
    batches: readonly Batch[],
    private readonly setting: Setting,
  ) {
    this.followers = new Followers(batches, setting.placements, setting.offeringIndex, setting.budget);
    for (const pod of batches.flatMap(({ sample }) => sample)) {
      const { affinity, antiAffinity, spread } = setting.placements.topology.termsOf(pod);
      for (const term of [...affinity, ...antiAffinity, ...spread]) {
        if (term.key === LABEL.hostname) continue;
        const watch = memo(this.watched, term.set, () => ({ keys: new Set<string>(), binding: false }));
        watch.keys.add(term.key);
        watch.binding ||= !('constraint' in term);
      }
    }
  }

  /** Returns the units that have to wait for other pods. */
  direct({ sample, units }: Batch): Batch {
    const { offeringIndex, budget, placements } = this.setting;
    const demand = offeringIndex.demandOf(sample);
    const keys = this.keysOf(sample);
    const choices = demand ? offeringIndex.choose(sample, demand, keys, budget) : [];
    if (!demand || choices.length === 0) return { sample, units: [] };
    if (keys.length === 0) {
      for (const { tier } of choices) this.assignment.orders.push({ sample, units, demand, tier });
      return { sample, units: [] };
    }

    const sites = this.followers
      .rank(sample, choices)
      .map(({ tier, option }) => ({ tier, option, probe: this.probe(option), units: [] as Unit[] }));
    const rooms = this.roomsFor(sample, keys);
    const scatters = this.followers.needSeveralDomains(sample);
    let assigned = 0;
    for (const unit of units) {
      if (!this.useRoom(unit, rooms)) {
        const unused = scatters ? sites.filter((each) => each.units.length === 0) : [];
        const site = [...unused, ...sites].find(({ probe }) => this.useProbe(unit, probe));
        if (!site) break;
        site.units.push(unit);
      }
      assigned++;
    }
    for (const site of sites) {
      if (site.units.length > 0) this.assignment.orders.push({ sample, units: site.units, demand, tier: site.tier });
      else if (this.isIdle(site.probe)) {
        placements.removeNode(site.probe.name);
        this.probes.delete(site.option);
      }
    }
    return { sample, units: units.slice(assigned) };
  }

  /** The keys whose values must be fixed for this unit. None when any node will do. */
  private keysOf(unit: Unit): string[] {
    const { topology, storage } = this.setting.placements;
    const keys = new Set<string>();
    let binding = false;
    for (const pod of unit) {
      const { affinity, antiAffinity, spread } = topology.termsOf(pod);
      const own = [...affinity, ...antiAffinity, ...spread].map(({ key }) => key);
      if (storage.mountsOf(pod).some(({ sharedDisk }) => sharedDisk)) own.push(LABEL.zone);
      for (const key of [...own, ...topology.repellersOf(pod).map(({ scope }) => scope.key)]) {
        if (key === LABEL.hostname) continue;
        keys.add(key);
        binding = true;
      }
      for (const set of topology.sets.containing(pod)) {
        const watch = this.watched.get(set);
        for (const key of watch?.keys ?? []) keys.add(key);
        binding ||= watch?.binding ?? false;
      }
    }
    return binding ? [...keys].sort() : [];
  }

  private probe(option: Option): FleetNode {
    return memo(this.probes, option, () => {
      const { placements } = this.setting;
      let serial = this.probes.size;
      while (placements.hosts.has(`(probe ${serial})`)) serial++;
      const node = nodeOf(option, `(probe ${serial})`);
      placements.addNode(node);
      return node;
    });
  }

  private isIdle({ name }: FleetNode): boolean {
    for (const pod of this.setting.placements.hosts.get(name)?.pods ?? [])
      if (this.assignment.sequence.has(pod)) return false;
    return true;
  }

  private useProbe(unit: Unit, probe: FleetNode): boolean {
    const { placements } = this.setting;
    const undo = placements.checkpoint();
    for (const [at, pod] of unit.entries()) {
      const reason = placements.checkNeighbours(pod, probe, LABEL.hostname);
      // Replicas that share a node may run ahead of their spread: the check takes them in turn with other domains'.
      const runsAhead = reason?.code === SPREAD && at > 0 && this.spreadsWith(pod, unit.slice(0, at));
      if (reason && !runsAhead) {
        undo();
        return false;
      }
      placements.add(pod, probe.name);
    }
    for (const pod of unit) this.assignment.sequence.set(pod, undefined);
    return true;
  }

  private spreadsWith(pod: Pod, others: Unit): boolean {
    return this.setting.placements.topology.termsOf(pod).spread.some(({ set }) => others.some(set.has));
  }

  /** Nodes with room for a lone pod, by domain, the best last. */
  private roomsFor([pod, ...others]: Unit, keys: readonly string[]): Host[][] {
    if (!pod || others.length > 0) return [];
    const { hosts, suits } = this.setting;
    const roomy = hosts.filter(({ node, free }) => !lackingResource(pod.spec.requests, free) && suits(pod, node.name));
    return [...groupBy(roomy.reverse(), ({ node }) => keys.map((key) => labelOf(node.labels, key)).join()).values()];
  }

  private useRoom([pod]: Unit, rooms: readonly Host[][]): boolean {
    const { placements } = this.setting;
    for (const hosts of rooms) {
      for (let node = hosts.at(-1)?.node; pod && node; node = hosts.at(-1)?.node) {
        if (placements.checkNeighbours(pod, node, LABEL.hostname)) break;
        if (!placements.check(pod, node.name)) {
          placements.add(pod, node.name);
          this.assignment.sequence.set(pod, node.name);
          return true;
        }
        hosts.pop();
      }
    }
    return false;
  }
}
