import { groupBy } from '../model/collections.js';
import { type Notice, nodePoolRef } from '../model/notice.js';
import { abridged, counted } from '../model/text.js';
import type { Reason } from '../scheduling/types.js';
import type { Rollout } from './rollout.js';

/** Reasons to stay that pass by themselves. Any other is an obstacle. */
const PASSING = [
  ...['Leaving', 'Canary', 'Window', 'Budget', 'Waiting', 'NotTried', 'Mode', 'Upgrading'],
  ...['Starting', 'Destination', 'Promised', 'PendingPods', 'Evicting', 'Resting'],
];

export function isObstacle({ code }: Reason): boolean {
  return !PASSING.includes(code);
}

/** For each NodePool with out-of-date nodes: why they are, and what keeps them. */
export function driftNotices({ drift, stays, blocker }: Rollout): Notice[] {
  return [...groupBy(drift, ({ nodePool }) => nodePool)].flatMap(([nodePool, all]): Notice[] => {
    const object = nodePoolRef(nodePool);
    const causes = abridged([...new Set(all.flatMap(({ causes }) => causes))].sort(), 3, '; ');
    const held = all.flatMap(({ node }) => {
      const reason = stays.get(node.name);
      return reason && (isObstacle(reason) || reason.code === 'Window') ? [{ node, reason }] : [];
    });
    const [first] = held;
    const obstacle =
      blocker ??
      (first && `${counted(held.length, 'node')} must stay, ${first.node.name} because ${first.reason.message}`);
    const type = first && !blocker && isObstacle(first.reason) ? 'Warning' : 'Normal';
    return [
      { type: 'Normal', object, reason: 'Drifted', message: `Nodes are out of date: ${causes}` },
      ...(obstacle
        ? [{ type, object, reason: 'UpgradeBlocked', message: `The upgrade waits: ${obstacle}` } as const]
        : []),
    ];
  });
}
