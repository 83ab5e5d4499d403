import { cancelRequested, disruptOnRequest } from '../../shared/disruption/io/requested.js';
import { whyUnadoptable, withActingNodePools } from '../../shared/migration/adopt.js';
import { describeDrain } from '../../shared/migration/evacuation.js';
import { type AgentPool, nodesOf } from '../../shared/model/agent-pool.js';
import { counted } from '../../shared/model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { refusal } from '../../shared/state/modes.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { StepResult } from '../workflow/definition.js';
import type { AdoptWorkflow } from './state.js';

const POLL_MS = 15 * SECOND_MS;
/** For a machine that the autoscaler had just asked for. */
const JOIN_MAX_MS = 15 * MINUTE_MS;

export async function drainPool(context: ClusterContext, workflow: AdoptWorkflow): Promise<StepResult> {
  const name = workflow.options.pool;
  const snapshot = await readSnapshot(context);
  const pool = snapshot.pools.find((each) => each.name === name);
  const obstacle = pool?.autoscaled
    ? `Something has turned the autoscaler of ${name} on again. Stop whatever applies the cluster's template, and resume`
    : pool && whyUnadoptable(pool);
  if (obstacle) {
    await cancelRequested(context, obstacle);
    await workflow.suspend();
    await workflow.save((state) => Object.assign(state, { takenOver: false }));
    return { pause: obstacle };
  }

  const nodes = new Set(nodesOf(name, snapshot.cluster.nodes).map((node) => node.name));
  if (nodes.size === 0) return conclude(snapshot, workflow, pool);
  const total = await workflow.save((state) => {
    state.total = Math.max(state.total, nodes.size);
    return state.total;
  });
  const hold = refusal(snapshot.authority, 'launch');
  const message = hold
    ? `Waiting, because ${hold}`
    : describeDrain(snapshot, await disruptOnRequest(context, withActingNodePools(snapshot), nodes, { room: 'buy' }));
  return { progress: { phase: 'Draining', message, done: total - nodes.size, total }, waitMs: POLL_MS };
}

async function conclude(
  { nowMs }: Snapshot,
  workflow: AdoptWorkflow,
  pool: AgentPool | undefined,
): Promise<StepResult> {
  const { autoscaler, total, emptiedAtMs = nowMs } = workflow.state;
  const name = workflow.options.pool;
  const strays = pool?.count ? `still counts ${counted(pool.count, 'machine')} with no Node` : undefined;
  if (strays && nowMs - emptiedAtMs < JOIN_MAX_MS) {
    await workflow.save((state) => Object.assign(state, { emptiedAtMs }));
    return { progress: { phase: 'Draining', message: `Agent pool ${name} ${strays}` }, waitMs: POLL_MS };
  }
  const message =
    total === 0 && !autoscaler && !strays
      ? `Nothing to do: agent pool ${name} has no nodes, and its autoscaler is off`
      : `Agent pool ${name} ${strays ?? 'is empty'}. Delete it with az aks nodepool delete, and from the cluster's templates`;
  return { end: 'succeeded', result: { pool: name, drained: total, autoscaler, message } };
}
