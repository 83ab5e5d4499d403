import { disruptOnRequest, type RequestedPlan } from '../../shared/disruption/io/requested.js';
import { describeDrain } from '../../shared/migration/evacuation.js';
import { ownedNodes } from '../../shared/model/agent-pool.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { lastBackoff } from '../../shared/state/backoff.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { StepResult } from '../workflow/definition.js';
import { collectPools } from './collect.js';
import type { EnableNapWorkflow } from './state.js';
import { giveUp, SETTLE_MS } from './stop.js';

const POLL_MS = 15 * SECOND_MS;

export async function drainOwnNodes(context: ClusterContext, workflow: EnableNapWorkflow): Promise<StepResult> {
  const waitMs = workflow.state.unsettledAtMs + SETTLE_MS - context.ports.clock.nowMs();
  if (waitMs > 0) return { progress: { phase: 'Switching', message: 'NAP is starting' }, waitMs };
  const snapshot = await readSnapshot(context, 'recent');
  if (!snapshot.managedCluster.napEnabled) return giveUp(workflow, 'Somebody has switched NAP off again');
  const nodes = new Set(ownedNodes(snapshot).map(({ name }) => name));
  const { migrationHold } = snapshot.authority;
  if (migrationHold && nodes.size > 0) {
    // A node that the gate gives back is no failure of NAP's.
    await workflow.save((state) => Object.assign(state, { handedOver: undefined }));
    return { progress: { phase: 'Draining', message: `Waiting, because ${migrationHold}` }, waitMs: POLL_MS };
  }
  const halt = (await lostNodePools(snapshot, workflow)) ?? (await failedHandOver(snapshot, workflow));
  if (halt) return { pause: halt };

  if (nodes.size === 0) return collectPools(context, workflow);
  const requested = await disruptOnRequest(context, snapshot, nodes, { room: 'handOver' });
  const node = nodeAwaitingNap(snapshot, requested);
  const total = await workflow.save((state) => {
    if (node && node !== state.handedOver?.node) state.handedOver = { node, atMs: snapshot.nowMs };
    state.emptiedAtMs = undefined;
    state.total = Math.max(state.total, nodes.size);
    return state.total;
  });
  const message = describeDrain(snapshot, requested);
  return { progress: { phase: 'Draining', message, done: total - nodes.size, total }, waitMs: POLL_MS };
}

function nodeAwaitingNap({ ledger }: Snapshot, { moves }: RequestedPlan): string | undefined {
  const underWay = ledger.moves.find(({ handsOver, phase }) => handsOver && phase !== 'Abandoned');
  return underWay?.sources[0]?.node ?? moves.find(({ handsOver }) => handsOver)?.sources[0]?.name;
}

/** AKS installs its own CRDs, and does not say what becomes of the objects of earlier ones. */
async function lostNodePools({ cluster }: Snapshot, workflow: EnableNapWorkflow): Promise<string | undefined> {
  if (workflow.state.nodePoolsChecked) return undefined;
  await workflow.save((state) => Object.assign(state, { nodePoolsChecked: true }));
  const lost = workflow.state.before?.nodePools.filter((name) => !cluster.nodePools.some((each) => each.name === name));
  return lost?.length
    ? `NAP is on, but NodePool ${lost.join(', ')} is gone or invalid since the switch. Apply it again, and resume`
    : undefined;
}

/** A node that is given back rests, and the ledger keeps the cause. */
async function failedHandOver({ ledger }: Snapshot, workflow: EnableNapWorkflow): Promise<string | undefined> {
  const { handedOver } = workflow.state;
  const backoff = handedOver && lastBackoff(ledger, 'node', handedOver.node);
  if (!backoff || backoff.untilMs <= handedOver.atMs) return undefined;
  await workflow.save((state) => Object.assign(state, { handedOver: undefined }));
  return `NAP has not taken over the pods of ${handedOver.node}, so the node is given back: ${backoff.cause}. Look at the pods' events, the NodePools' limits and quota, and resume`;
}
