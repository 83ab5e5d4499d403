import { LABEL } from '../../model/labels.js';
import type { Node } from '../../model/node.js';
import { MINUTE_MS } from '../../model/time.js';
import type { Circumstances, Departure } from '../departures.js';
import type { Ledger } from '../ledger.js';
import { assessRepairs } from './assess.js';

export const FORCED_DRAIN_MS = 15 * MINUTE_MS;

export function dueRepairs(
  { moves }: Ledger,
  circumstances: Circumstances,
  isFree: (node: Node) => boolean,
): Departure[] {
  const { sick, stopped } = assessRepairs(circumstances);
  const underWay = moves.filter(({ reason }) => reason === 'Unhealthy').map(({ sources }) => sources[0]?.nodePool);
  const due: Departure[] = [];
  for (const sickness of sick.toSorted((a, b) => a.dueAtMs - b.dueAtMs)) {
    const { node, dueAtMs, smallGroup } = sickness;
    // Without its NodePool nothing could replace the node, and nothing says how it is to be repaired.
    const nodePool = circumstances.nodePools.find(({ name }) => name === node.labels[LABEL.nodePool])?.name;
    if (dueAtMs > circumstances.nowMs || !nodePool || stopped.has(nodePool) || !isFree(node)) continue;
    if (smallGroup && underWay.some((other) => smallGroup === 'cluster' || other === nodePool)) continue;
    underWay.push(nodePool);
    due.push({ node, reason: 'Unhealthy', forceAfterMs: FORCED_DRAIN_MS, sickness });
  }
  return due;
}
