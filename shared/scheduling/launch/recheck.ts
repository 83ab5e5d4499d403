import { type Group, unplaced } from '../groups.js';
import { settle, useRoom } from '../room.js';
import type { Workbench } from './preferences.js';

const PASSES_MAX = 4;

/**
 * A node bought in a later round is an empty domain, which can put an earlier pod over its skew.
 * So the plan is replayed with all its nodes present, and the pods refused are placed again.
 */
export function recheckSpread(groups: readonly Group[], fleet: ReadonlySet<string>, bench: Workbench): void {
  const { placements, launcher, offeringIndex } = bench;
  const uids = new Set(groups.flatMap(({ pods }) => pods.map(({ uid }) => uid)));
  for (let pass = 1; pass <= PASSES_MAX; pass++) {
    const moves = placements.sequenceOf(uids);
    for (const { pod } of moves) placements.remove(pod);
    if (settle(moves, placements).length === 0) break;
    const waiting = useRoom(unplaced(groups, placements), placements, launcher.suits);
    if (pass < PASSES_MAX) launcher.launch(waiting, offeringIndex, { steps: 0 });
  }
  const used = new Set(placements.sequenceOf(uids).map(({ node }) => node));
  for (const name of [...placements.hosts.keys()]) if (!fleet.has(name) && !used.has(name)) placements.removeNode(name);
}
