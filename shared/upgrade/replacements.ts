import { capacityTypeOf } from '../catalog/node-price.js';
import type { Candidate } from '../disruption/candidates.js';
import { Decision, WAITS } from '../disruption/decision.js';
import { proposeSuccessor, simulateSuccessor } from '../disruption/one-for-one.js';
import { isRefusal, noRoom, type Proposal } from '../disruption/proposals.js';
import { proposeRenewal } from '../disruption/renewal.js';
import type { Disruption, DisruptionInput } from '../disruption/types.js';
import type { NodePool } from '../model/node-pool.js';
import { mostAlikeFirst, optionsBeside } from '../scheduling/static/likeness.js';
import type { Reason } from '../scheduling/types.js';

const WORK_MAX = 2_000_000;

export interface Outdated {
  /** Its drain is forced in the end, so nothing protects it. */
  readonly forced: boolean;
  /** It could be the canary's source. At most one of these is replaced, and always by a new node. */
  readonly forCanary: boolean;
}

export interface DriftMoves extends Omit<Disruption, 'warnings'> {
  /** Nodes that may be drained first and that only the lack of a replacement holds, in the order in which they should go. */
  readonly irreplaceable: readonly Candidate[];
}

/** Replaces out-of-date nodes, whatever that costs, as many as the budgets allow. */
export function decideDrift(input: DisruptionInput, outdated: ReadonlyMap<string, Outdated>): DriftMoves {
  const decision = new Decision(input);
  const isSpent = decision.simulation.allow(WORK_MAX);
  const irreplaceable: Candidate[] = [];
  let hasCanary = false;
  for (const candidate of inOrder(decision.among(outdated), outdated)) {
    const { nodePool, node, unfit, protection } = candidate;
    const { forced, forCanary } = outdated.get(node.name) ?? {};
    const hold: Reason | undefined = unfit ?? (forced ? undefined : protection);
    if (hold || !nodePool || (forCanary && hasCanary) || isSpent()) {
      decision.refuse(candidate, hold ?? WAITS, 'Drifted');
      continue;
    }
    const moves = decision.attempt(candidate, 'Drifted', () => {
      const answer = forCanary ? proposeCanary(decision, candidate, nodePool) : proposeRenewal(decision, candidate);
      if (!isRefusal(answer) || !nodePool.maxUnavailable) return answer;
      const misfit = misfitOnSuccessor(decision, candidate, nodePool);
      if (!misfit) irreplaceable.push(candidate);
      return misfit ?? answer;
    });
    hasCanary ||= moves && forCanary === true;
  }
  return { ...decision.finish(), irreplaceable };
}

/** A spot canary would get no pod from a node whose pods shun spot, if they fit elsewhere, and so prove nothing. */
function proposeCanary(decision: Decision, source: Candidate, nodePool: NodePool): Proposal | Reason {
  const isSpot = capacityTypeOf(source.node.labels) === 'spot';
  const answer = proposeSuccessor(
    decision,
    source,
    nodePool,
    ({ offering }) => isSpot || offering.capacityType !== 'spot',
  );
  const alike = isRefusal(answer) && !isSpot ? proposeSuccessor(decision, source, nodePool) : answer;
  if (!isRefusal(alike)) return alike;
  // Its pods may need another zone, or several nodes. The first of its own NodePool is then the canary.
  const planned = proposeRenewal(decision, source);
  const hasCanary = !isRefusal(planned) && planned.replacements.some(({ offering }) => offering.nodePool === nodePool);
  return hasCanary ? planned : alike;
}

/** Draining first frees quota and limits. It does not help a pod that the new template shuts out. */
function misfitOnSuccessor(
  { simulation, staticCapacity }: Decision,
  source: Candidate,
  nodePool: NodePool,
): Reason | undefined {
  const [option] = mostAlikeFirst(source.node, optionsBeside(source.node, nodePool, staticCapacity));
  if (!option) return staticCapacity.refusal(nodePool, []);
  const [stranded] = simulateSuccessor(simulation, source, option).outcome.stranded;
  return (
    stranded && noRoom(stranded, `would not run on a new ${option.offering.size.name} of NodePool ${nodePool.name}`)
  );
}

/** The least disruption first. A canary proves most with pods on it, and on a VM that Azure will not take back. */
function inOrder(candidates: readonly Candidate[], outdated: ReadonlyMap<string, Outdated>): Candidate[] {
  const rank = ({ node, pods }: Candidate): number =>
    outdated.get(node.name)?.forCanary
      ? 2 * Number(pods.length === 0) + Number(capacityTypeOf(node.labels) === 'spot')
      : 4;
  return candidates.toSorted((a, b) => rank(a) - rank(b) || a.disruption - b.disruption);
}
