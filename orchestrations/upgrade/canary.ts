import { nodePoolRef } from '../../shared/model/notice.js';
import type { Trial } from '../../shared/state/canary.js';
import { announce } from '../../shared/state/io/announce.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { closeTrial, judgeTrial } from '../../shared/upgrade/canary.js';
import { imageOf } from '../../shared/upgrade/drift.js';
import { FUTILE_HALT_MS, noteCanary, noteFailed, noteGoal, notePassed } from '../../shared/upgrade/goals.js';
import { wake } from '../../shared/work.js';
import type { UpgradeWorkflow } from './state.js';

export async function rememberCanary(context: ClusterContext, { ledger: { trial }, images }: Snapshot): Promise<void> {
  const { image, node } = trial ?? {};
  if (!image || !node || images.images[image]?.canaries?.includes(node)) return;
  await context.images.change((latest) => noteCanary(latest, image, node));
}

/** Says how the canary is doing, or nothing once its trial is over. The verdict is stored before the trial is closed. */
export async function followCanary(
  context: ClusterContext,
  workflow: UpgradeWorkflow,
  trial: Trial,
  snapshot: Snapshot,
): Promise<string | undefined> {
  const verdict = judgeTrial(trial, snapshot);
  if (verdict.kind === 'Open') {
    await context.ledger.change((ledger) => {
      if (ledger.trial?.startedAtMs === trial.startedAtMs) Object.assign(ledger.trial, verdict.seen);
    });
    return verdict.message;
  }
  const node = snapshot.cluster.nodes.find(({ name }) => name === trial.node);
  const image = node && imageOf(node, snapshot);
  const object = nodePoolRef({ name: trial.nodePool });
  if (verdict.kind === 'Passed') {
    await context.images.change((images) => notePassed(images, trial, image, snapshot.nowMs));
    const message = `Canary ${trial.node} stayed healthy${image ? ` on ${image}` : ''}`;
    await announce(context, [{ type: 'Normal', object, reason: 'CanaryPassed', message }]);
  } else if (verdict.kind === 'Failed') {
    const rejection = trial.image ? `, so image ${image ?? trial.image} is rejected` : '';
    const message = `The canary failed${rejection}: ${verdict.cause}`;
    await context.images.change((images) => noteFailed(images, trial, image, verdict.cause, snapshot.nowMs));
    await workflow.save((state) => Object.assign(state, { halt: message }));
    await announce(context, [{ type: 'Warning', object, reason: 'CanaryFailed', message }]);
  } else if (verdict.kind === 'Unused') await noteUnused(context, workflow, trial, snapshot);
  else context.log.info(`Another canary is needed, because ${verdict.cause}`);
  await context.ledger.change((ledger) => closeTrial(ledger, snapshot, verdict));
  await wake(context, 'housekeep');
  return undefined;
}

/** Every try evicts pods, and the scheduler may choose the same old nodes for them for ever. */
async function noteUnused(
  context: ClusterContext,
  workflow: UpgradeWorkflow,
  trial: Trial,
  { nowMs }: Snapshot,
): Promise<void> {
  const { goal, node = '' } = trial;
  const earlier = workflow.state.unused[goal] ?? node;
  if (earlier === node) {
    await workflow.save((state) => Object.assign(state.unused, { [goal]: node }));
    return context.log.info(`Another canary is needed, because canary ${node} got no pod to prove its image with`);
  }
  const halt =
    'two canaries got no pod to prove the image with. Cordon the old nodes that have room, and request an upgrade';
  await context.images.change((images) =>
    noteGoal(images, goal, { atMs: nowMs, halt, untilMs: nowMs + FUTILE_HALT_MS }),
  );
}
