import { memo } from '../../model/collections.js';
import { LABEL } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import type { Unit } from '../offerings/eligibility.js';
import type { SlotUse } from '../packing/problem.js';
import { ANY_ADDRESS } from '../rules/host-ports.js';
import type { PodSet } from '../state/pod-sets.js';
import type { Topology } from '../state/topology.js';

/** Turns the rules that act within one node (hostname anti-affinity and spread, host ports) into counters. */
export class Slots {
  private readonly ids = new Map<PodSet | string, number>();

  constructor(private readonly topology: Topology) {}

  usesOf(unit: Unit): SlotUse[] {
    const uses = new Map<number, SlotUse>();
    const use = (counter: PodSet | string, count: number, cap: number): void => {
      const slot = memo(this.ids, counter, () => this.ids.size);
      const before = uses.get(slot);
      uses.set(slot, { slot, count: count + (before?.count ?? 0), cap: Math.min(cap, before?.cap ?? cap) });
    };
    for (const pod of unit) {
      const { antiAffinity, spread } = this.topology.termsOf(pod);
      for (const set of this.topology.sets.containing(pod)) use(set, 1, Infinity);
      for (const { key, set } of antiAffinity) if (key === LABEL.hostname) use(set, 0, Number(set.has(pod)));
      // The emptiest node is taken to hold none, which stays true whichever nodes join first.
      for (const { key, set, constraint } of spread) if (key === LABEL.hostname) use(set, 0, constraint.maxSkew);
      for (const [port, addresses] of addressesByPort(pod)) {
        use(port, 1, addresses.has(ANY_ADDRESS) ? 1 : Infinity);
        for (const address of addresses) use(`${address} ${port}`, 1, 1);
      }
    }
    return [...uses.values()];
  }
}

function addressesByPort({ spec }: Pod): Map<string, Set<string>> {
  const ports = new Map<string, Set<string>>();
  for (const { address, number, protocol } of spec.hostPorts) {
    memo(ports, `${number}/${protocol}`, () => new Set<string>()).add(address);
  }
  return ports;
}
