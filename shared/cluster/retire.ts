import { mustMove, nodeProtection } from '../disruption/protection.js';
import { decideRetirement, type RetirementTerms } from '../disruption/retire.js';
import type { Disruption, Move } from '../disruption/types.js';
import { ownedNodes } from '../fleet/agent-pool.js';
import { breaker, forgetLanded } from '../fleet/breaker.js';
import { JOIN_DEADLINE_MS } from '../fleet/claims.js';
import { disruptionInputOf } from '../fleet/consolidation.js';
import { moveNotices } from '../fleet/consolidation-report.js';
import { aksUpgradeUnderWay } from '../fleet/images/aks-upgrades.js';
import { isEvicted } from '../fleet/interruptions.js';
import { addMoves, callOffMoves } from '../fleet/moves.js';
import type { Survey } from '../fleet/survey.js';
import { hasNeverBeenReady, type Node } from '../model/node.js';
import { MINUTE_MS } from '../model/time.js';
import { wake } from '../work.js';
import { announce } from './announce.js';
import type { ClusterContext } from './context.js';

/** As long as AKS's own repair may take. */
const DEAD_AFTER_MS = 75 * MINUTE_MS;

export interface Retirement extends Omit<Disruption, 'warnings'> {
  /** Why none of the moves may be made now. */
  readonly blocker?: string;
}

/** What a migration would do next about these nodes. The operator has named them, so only a mode set since holds them. */
export function planRetirement(survey: Survey, nodes: ReadonlySet<string>, terms: RetirementTerms): Retirement {
  const input = disruptionInputOf(survey);
  const holds = new Map([...input.holds].filter(([, { code }]) => code !== 'Mode'));
  // A minimum, or headroom, would keep the very nodes that are to go.
  const nodePools = input.cluster.nodePools.map((each) =>
    terms.room === 'buy' ? each : { ...each, minNodes: undefined, headroom: undefined },
  );
  const cluster = { ...input.cluster, nodePools };
  const { moves, stays } = decideRetirement({ ...input, cluster, holds, managed: nodes, retiring: true }, terms);
  // Beside NAP nothing else removes these, and the migration would wait for them for ever.
  const lifeless = ownedNodes(survey)
    .filter(({ name }) => nodes.has(name))
    .filter((node) => {
      const code = stays.get(node.name)?.code;
      return (code === 'NotReady' || code === 'Evicting') && isLifeless(node, survey);
    });
  const removal = (node: Node): Move => ({ reason: 'Migrated', sources: [node], launch: [], placed: [], saving: 0 });
  return {
    moves: [...moves, ...lifeless.map(removal)],
    stays: new Map([...stays].filter(([name]) => !lifeless.some((node) => node.name === name))),
    blocker:
      survey.authority.migrationHold ?? breaker(survey.ledger, survey.cluster.pods) ?? aksUpgradeUnderWay(survey),
  };
}

/** Azure has evicted its VM, it never joined, or it has long been down. Kubernetes has moved any pod that it held. */
function isLifeless(node: Node, { cluster, ledger, nowMs }: Survey): boolean {
  const neverJoined = hasNeverBeenReady(node) && nowMs - (node.createdAtMs ?? nowMs) >= JOIN_DEADLINE_MS;
  const isDead = !node.ready && nowMs - (node.readyChangedAtMs ?? nowMs) >= DEAD_AFTER_MS;
  if (!neverJoined && !isDead && !isEvicted(node, nowMs)) return false;
  const isResting = (ledger.restingNodes[node.name]?.untilMs ?? 0) > nowMs;
  return (
    !isResting && !nodeProtection(node) && !cluster.pods.some((pod) => pod.nodeName === node.name && mustMove(pod))
  );
}

/** Enters the next moves, which housekeeping carries out. Call it every few seconds until the nodes are gone. */
export async function retireNodes(
  context: ClusterContext,
  survey: Survey,
  nodes: ReadonlySet<string>,
  terms: RetirementTerms,
  { startsMoves = true }: { startsMoves?: boolean } = {},
): Promise<Retirement> {
  const retirement = planRetirement(survey, nodes, terms);
  const moves = retirement.blocker || !startsMoves ? [] : retirement.moves;
  const entered = await context.ledger.change((ledger) => {
    forgetLanded(ledger, survey.ledger, survey.cluster.pods);
    if (moves.length === 0 || ledger.epoch !== survey.ledger.epoch) return false;
    addMoves(ledger, survey, moves);
    return true;
  });
  if (entered) {
    await wake(context, 'housekeep');
    await announce(context, moveNotices(moves));
  }
  return retirement;
}

/** Gives back the nodes that are still being drained, and says how many of the migration's moves have yet to end. */
export function callOffRetirement(context: ClusterContext, cause: string): Promise<number> {
  return context.ledger.change((ledger) => {
    callOffMoves(ledger, 'Migrated', cause, MINUTE_MS, context.ports.clock.nowMs());
    return ledger.moves.filter(({ reason }) => reason === 'Migrated').length;
  });
}
