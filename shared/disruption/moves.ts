import { groupBy } from '../model/collections.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import type { Pod } from '../model/pod.js';
import { addLaunches } from '../provider/launches.js';
import { type Ledger, serialOf } from '../state/ledger.js';
import type { Snapshot } from '../state/snapshot.js';
import type { Move } from './types.js';

/** A move that buys nothing and reserves no room. */
export function removalOf(node: Node, reason: Move['reason']): Move {
  return { reason, sources: [node], launch: [], placed: [], saving: 0 };
}

/** Enters moves in the ledger with the launches of their replacements, which several may share. Once per commit. */
export function addMoves(ledger: Ledger, snapshot: Snapshot, moves: readonly Move[]): void {
  const planned = [...new Set(moves.flatMap(({ launch }) => launch))];
  // An evicted pod comes back under a new UID, so there is nothing to promise or bind.
  const withoutPods = planned.map((node) => ({ ...node, pods: [] }));
  const claims = addLaunches(ledger, snapshot, withoutPods, 'replacement');
  for (const [index, { sources, launch, placed, ...terms }] of moves.entries()) {
    const names = new Set(sources.map(({ name }) => name));
    const own = (pods: readonly Pod[]): string[] =>
      pods.filter(({ nodeName }) => names.has(nodeName ?? '')).map(({ uid }) => uid);
    ledger.moves.push({
      id: `${serialOf(ledger)}-${index}`,
      ...terms,
      phase: 'Launching',
      decidedAtMs: snapshot.nowMs,
      sources: sources.map(({ name, uid, labels }) => ({
        node: name,
        uid,
        pool: labels[LABEL.agentPool] ?? '',
        nodePool: labels[LABEL.nodePool],
      })),
      destinations: [
        ...launch.map((node) => ({ claim: claims[planned.indexOf(node)]?.id, pods: own(node.pods) })),
        ...[...groupBy(placed, ({ node }) => node)].map(([node, all]) => ({
          node,
          pods: own(all.map(({ pod }) => pod)),
        })),
      ],
      workloads: [],
    });
  }
}
