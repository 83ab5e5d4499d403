import { planRequested, type RequestedPlan } from '../../shared/disruption/io/requested.js';
import type { RequestTerms } from '../../shared/disruption/requested.js';
import { ownedNodes } from '../../shared/model/agent-pool.js';
import { refusal } from '../../shared/state/modes.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { isObstacle } from '../../shared/upgrade/notices.js';

export const TERMS: RequestTerms = { reason: 'Requested', room: 'buy', keepsSize: true };

export interface DrainPlan extends Pick<RequestedPlan, 'moves' | 'stays'> {
  /** What keeps the node until somebody acts. */
  readonly obstacle?: string;
  /** What keeps it for now, and passes by itself. */
  readonly delay?: string;
}

export function planDrain(snapshot: Snapshot, node: string): DrainPlan {
  if (!ownedNodes(snapshot).some(({ name }) => name === node)) {
    return { moves: [], stays: new Map(), obstacle: `${node} is not one of Joiner's nodes` };
  }
  const { moves, stays, blocker } = planRequested(asUncordoned(snapshot, node), new Set([node]), TERMS);
  const hold = stays.get(node);
  if (hold) return { moves, stays, [isObstacle(hold) ? 'obstacle' : 'delay']: hold.message };
  const forbidden = moves
    .flatMap(({ launch }) => launch)
    .map(({ offering }) => refusal(snapshot.authority, 'launch', offering.nodePool))
    .find(Boolean);
  return { moves, stays, obstacle: forbidden && `the node needs a replacement, and ${forbidden}`, delay: blocker };
}

/** Joiner leaves a cordoned node to whoever cordoned it, and here that is who asks. */
export function asUncordoned(snapshot: Snapshot, node: string): Snapshot {
  const nodes = snapshot.cluster.nodes.map((each) => (each.name === node ? { ...each, cordoned: false } : each));
  return { ...snapshot, cluster: { ...snapshot.cluster, nodes } };
}
