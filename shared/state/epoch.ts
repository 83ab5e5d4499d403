// A decision is made on a snapshot, and counts only if the ledger's epoch is still that snapshot's.

import { backoffsOf } from './backoff.js';
import type { Ledger } from './ledger.js';

/** The epoch that the ledger has after an edit: the next, if the edit could spoil a decision made before it. */
export function nextEpoch(before: Ledger, after: Ledger): number {
  const known = new Set(constraintsOf(before));
  // A decision saw the nodes of a move as leaving, so the move's end counts too.
  const isSpoiling = after.moves.length < before.moves.length || constraintsOf(after).some((each) => !known.has(each));
  return before.epoch + Number(isSpoiling);
}

/** Starts the ids of the launches, claims and moves that one commit adds. Adding any of them ends the epoch. */
export function serialOf({ epoch }: Ledger): string {
  return (epoch + 1).toString(36);
}

/** What a plan must have known of: what is bought and for whom, what will not come, and what leaves or is backed off. */
function constraintsOf(ledger: Ledger): string[] {
  return [
    ...ledger.launches.flatMap(({ id, claims, shortfall }) => [
      ...claims.flatMap((claim) => [`claim ${claim.id}`, ...claim.pods.map((uid) => `claim ${claim.id} ${uid}`)]),
      ...(shortfall ? [`shortfall ${id} ${claims.length}`] : []),
    ]),
    ...ledger.moves.map(({ id }) => `move ${id}`),
    ...backoffsOf(ledger, 'offering').map(([name, { sinceMs }]) => `backoff ${name} ${sinceMs}`),
    ...Object.entries(ledger.learned).map((shape) => `allocatable ${JSON.stringify(shape)}`),
  ];
}
