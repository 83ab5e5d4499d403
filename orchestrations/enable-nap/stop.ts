import { cancelRequested } from '../../shared/disruption/io/requested.js';
import { ownedNodes } from '../../shared/model/agent-pool.js';
import { counted } from '../../shared/model/text.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { refusal } from '../../shared/state/modes.js';
import { releasePoolWrites } from '../../shared/state/pool-hold.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { progressIn, type StepResult } from '../workflow/definition.js';
import type { EnableNapWorkflow } from './state.js';

const POLL_MS = 10 * SECOND_MS;
/** Longer than any instance remembers the cluster's mode. */
export const SETTLE_MS = 40 * SECOND_MS;

const stopping = progressIn('Stopping', POLL_MS);

export async function giveUp(workflow: EnableNapWorkflow, failure: string): Promise<StepResult> {
  await workflow.save((state) => Object.assign(state, { failure }));
  return stopping(failure, 0);
}

/**
 * Ends a cancelled or failed run. It never switches back, since NAP may have nodes by then. Ending lets Joiner
 * launch again, so that waits until every instance has seen how the switch came out.
 */
export async function stop(context: ClusterContext, workflow: EnableNapWorkflow): Promise<StepResult> {
  const nowMs = context.ports.clock.nowMs();
  const { failure, switched, before, unsettledAtMs } = workflow.state;
  await context.ledger.change(releasePoolWrites);
  if ((await cancelRequested(context, `workflow ${workflow.id} has stopped`)) > 0) return stopping('Giving nodes back');
  const { state, napEnabled } = await context.resource.read();
  if (before && !switched && !failure && state === 'Updating') {
    await workflow.save((latest) => Object.assign(latest, { unsettledAtMs: nowMs }));
    return stopping('Waiting for AKS to finish updating the cluster');
  }
  if (nowMs < unsettledAtMs + SETTLE_MS) return stopping('Making sure which provisioner is in charge');

  const snapshot = await readSnapshot(context);
  const result = napEnabled ? withNap(snapshot, state) : withoutNap(snapshot);
  if (failure) return { end: 'failed', error: `${failure}. ${result.message}`, result };
  return { end: 'cancelled', result };
}

function withNap(snapshot: Snapshot, state?: string): { provisioner: string; message: string } {
  const doubt = state === 'Succeeded' ? '' : `, though the cluster is ${state}, so check that it works`;
  const nodes = counted(ownedNodes(snapshot).length, 'node');
  return {
    provisioner: 'nap',
    message: `NAP is on and provisions nodes${doubt}. Joiner only observes, and keeps its ${nodes}. Request enable-nap again to drain them, or disable-nap to go back`,
  };
}

function withoutNap({ authority }: Snapshot): { provisioner: string; message: string } {
  const hold = refusal({ ...authority, suspension: undefined }, 'launch');
  return hold
    ? { provisioner: 'unchanged', message: `NAP is off. Joiner launches no nodes: ${hold}` }
    : { provisioner: 'joiner', message: 'NAP is off, and Joiner provisions nodes as before' };
}
