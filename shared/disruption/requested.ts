import { groupBy } from '../model/collections.js';
import { LABEL } from '../model/labels.js';
import type { Reason } from '../scheduling/types.js';
import type { MoveReason } from '../state/reasons.js';
import type { Candidate } from './candidates.js';
import { Decision, WAITS } from './decision.js';
import { removalOf } from './moves.js';
import { isRefusal, type Proposal, proposeDeletion } from './proposals.js';
import { proposeRemoval, proposeRenewal } from './renewal.js';
import type { Disruption, DisruptionInput, Move } from './types.js';

const WORK_MAX = 2_000_000;
/** For an agent pool that has no NodePool, and so no budget. */
const POOL_SHARE_AT_ONCE = 0.1;

export interface RequestTerms {
  /** `Migrated`, unless given. */
  readonly reason?: MoveReason;
  /**
   * For pods that fit on no other node. `buy`: Joiner launches nodes first. `wait`: their node stays.
   * `handOver`: they are evicted for another provisioner to place, and their node is kept until it has.
   */
  readonly room: 'buy' | 'wait' | 'handOver';
  /** With `buy`: a node that its NodePool's `replicas` or minimum counts on gets a successor. */
  readonly keepsSize?: boolean;
  /** Takes protected nodes too, and after this long deletes the pods that block a drain. */
  readonly forceAfterMs?: number;
}

/** Empties the `managed` nodes for a migration, within their budgets. They need not be Joiner's. */
export function decideRequested(input: DisruptionInput, terms: RequestTerms): Omit<Disruption, 'warnings'> {
  const { reason = 'Migrated' } = terms;
  const decision = new Decision(input);
  const isSpent = decision.simulation.allow(WORK_MAX);
  const candidates = decision.among(input.managed).sort((a, b) => a.disruption - b.disruption);
  const allowances = poolAllowances(candidates, input.leaving);
  const unplaced: Candidate[] = [];
  for (const candidate of candidates) {
    const pool = poolOf(candidate);
    const left = allowances.get(pool) ?? Infinity;
    const overBudget =
      left > 0 ? undefined : { code: 'Budget', message: `a tenth of agent pool ${pool} leaves at a time` };
    const protection = terms.forceAfterMs === undefined ? candidate.protection : undefined;
    const hold = candidate.unfit ?? protection ?? (isSpent() ? WAITS : overBudget);
    if (hold) {
      decision.refuse(candidate, hold, reason);
      continue;
    }
    const moves = decision.attempt(candidate, reason, () => {
      const answer = propose(decision, candidate, terms);
      if (isRefusal(answer)) unplaced.push(candidate);
      return answer;
    });
    if (moves) allowances.set(pool, left - 1);
  }
  const { moves, stays } = decision.finish();
  const isIdle = moves.length === 0 && !candidates.some(({ node }) => input.leaving.has(node.name));
  // One at a time, since nothing says beforehand that the other provisioner will place them.
  const handedOver = terms.room === 'handOver' && isIdle ? unplaced.slice(0, 1).map(forOtherProvisioner) : [];
  return { moves: [...moves, ...handedOver].map((move) => ({ ...move, forceAfterMs: terms.forceAfterMs })), stays };
}

function propose(decision: Decision, candidate: Candidate, { room, keepsSize }: RequestTerms): Proposal | Reason {
  if (keepsSize) return proposeRenewal(decision, candidate);
  return room === 'buy'
    ? proposeRemoval(decision.simulation, candidate)
    : proposeDeletion(decision.simulation, candidate);
}

function forOtherProvisioner({ node }: Candidate): Move {
  return { ...removalOf(node, 'Migrated'), handsOver: true };
}

function poolOf({ node }: Candidate): string | undefined {
  return node.labels[LABEL.agentPool];
}

/** For each agent pool that has no NodePool: how many more of its nodes may leave. */
function poolAllowances(all: readonly Candidate[], leaving: ReadonlySet<string>): Map<string | undefined, number> {
  const unbudgeted = all.filter(({ nodePool }) => !nodePool);
  const allowanceOf = (members: readonly Candidate[]): number =>
    Math.ceil(members.length * POOL_SHARE_AT_ONCE) - members.filter(({ node }) => leaving.has(node.name)).length;
  return new Map([...groupBy(unbudgeted, poolOf)].map(([pool, members]) => [pool, allowanceOf(members)]));
}
