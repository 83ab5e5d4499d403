import type { RequestedPlan } from '../../shared/disruption/io/requested.js';
import { groupBy } from '../../shared/model/collections.js';
import { abridged } from '../../shared/model/text.js';
import { isRequested } from '../../shared/state/reasons.js';
import type { Snapshot } from '../../shared/state/snapshot.js';

export interface Kept {
  readonly node: string;
  readonly reason: string;
}

export function isMigrating({ ledger }: Snapshot): boolean {
  return ledger.moves.some(isRequested);
}

export function keptNodes(nodes: Iterable<string>, { stays, blocker }: RequestedPlan): Kept[] {
  const unexplained = 'its pods would fit elsewhere, but it has not been drained';
  return [...nodes].map((node) => ({ node, reason: blocker ?? stays.get(node)?.message ?? unexplained }));
}

export function describeHolds(kept: readonly Kept[]): string {
  const causes = [...groupBy(kept, ({ reason }) => reason)].map(([reason, all]) => {
    const names = all.map(({ node }) => node);
    return `${abridged(names, 2)}: ${reason}`;
  });
  return `Nothing is moving. ${abridged(causes, 5, '; ')}`;
}
