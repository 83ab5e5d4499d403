import { disruptForced } from '../../disruption/io/forced.js';
import { imageBackoffs } from '../../images/sources.js';
import { workloadOf } from '../../state/breaker.js';
import { type Canary, type CanaryState, canaryPoolName } from '../../state/canary.js';
import { announce } from '../../state/io/announce.js';
import type { ClusterContext } from '../../state/io/context.js';
import type { Ledger } from '../../state/ledger.js';
import { cancelMoves, FIRST_BACKOFF_MS, sourceNames } from '../../state/moves.js';
import { isAccepted } from '../../state/scale-up.js';
import type { Snapshot } from '../../state/snapshot.js';
import { controlsOf } from '../blame.js';
import { nextState } from '../canary.js';
import { type Drift, imageOf } from '../drift.js';
import { recordState } from '../goals.js';
import { canaryNotices } from '../notices.js';
import { failedCanaries } from '../rollback.js';

/** Moves the canary on by one phase, if it can, and makes the ledger agree. Returns it as it then stands. */
export async function advanceCanary(
  context: ClusterContext,
  snapshot: Snapshot,
  drift: readonly Drift[],
): Promise<Canary | undefined> {
  const seen = snapshot.images.canary;
  const canary = seen && (await enterState(context, snapshot, seen, nextState(seen, drift, snapshot)));
  await context.ledger.commit(snapshot, (ledger) => settleLedger(ledger, canary, snapshot.nowMs));
  return canary;
}

/** Stores the canary's new state with its verdict, unless another run has moved it on first. */
export async function enterState(
  context: ClusterContext,
  snapshot: Snapshot,
  seen: Canary,
  state: CanaryState,
): Promise<Canary | undefined> {
  if (state.phase === seen.state.phase) return seen;
  const node = snapshot.cluster.nodes.find(({ name }) => 'node' in state && name === state.node);
  const image = node && imageOf(node, snapshot);
  const { canary, isNews } = await context.images.change((images) => {
    const isDue = images.canary?.pool === seen.pool && images.canary.state.phase === seen.state.phase;
    if (isDue && images.canary) recordState(images, images.canary, state, image, snapshot.nowMs);
    return { canary: images.canary, isNews: isDue };
  });
  if (isNews && canary) await announce(context, canaryNotices(canary, image));
  return canary;
}

export function forgetCanary({ images }: ClusterContext, seen: Canary): Promise<void> {
  return images.change((latest) => {
    if (latest.canary?.pool === seen.pool) latest.canary = undefined;
  });
}

/** The ledger follows the canary's phase, so that a crash between the two writes leaves nothing behind. */
function settleLedger(ledger: Ledger, canary: Canary | undefined, nowMs: number): void {
  const state = canary?.state ?? { phase: 'Void', cause: 'its record was lost' };
  if (state.phase === 'Launching') return;
  ledger.nextPool = undefined;
  for (const launch of ledger.launches) if (!isAccepted(launch.request)) launch.newestImage = undefined;
  const held = ledger.moves.filter((move) => move.held);
  if ('cause' in state) cancelMoves(ledger, held, `the canary did not pass: ${state.cause}`, FIRST_BACKOFF_MS, nowMs);
  else if (state.phase === 'Passed' || state.phase === 'AwaitingPods') for (const move of held) move.held = undefined;
}

/** Starts the drain of the failed canaries that are to go now. Says whether the snapshot was still current. */
export async function removeFailedCanaries(context: ClusterContext, snapshot: Snapshot): Promise<boolean> {
  const failed = failedCanaries(snapshot);
  if (failed.length === 0) return true;
  const backoffs = [...snapshot.market.backoffs, ...imageBackoffs(snapshot)];
  return disruptForced(context, { ...snapshot, market: { ...snapshot.market, backoffs } }, failed);
}

/** Takes the canary of a format 1 ledger over. Says whether there was one, which makes the snapshot out of date. */
export async function adoptCanary(context: ClusterContext, { ledger, cluster, nowMs }: Snapshot): Promise<boolean> {
  const { trial, moves } = ledger;
  if (!trial) return false;
  const { goal, nodePool, image, soakMs, startedAtMs, node, failure } = trial;
  const pool = trial.launch?.split('-')[0] ?? canaryPoolName(trial);
  // It recorded the workloads that were unwell beforehand, so all others had been healthy.
  const nodes = [...sourceNames(moves.filter(({ held }) => held)), ...(node ? [node] : [])];
  const healthy = cluster.pods.filter(
    (pod) => nodes.includes(pod.nodeName ?? '') && !trial.unwell.includes(workloadOf(pod) ?? ''),
  );
  const controls = controlsOf(
    healthy.map((pod) => ({ ...pod, ready: true, readyChangedAtMs: pod.scheduledAtMs })),
    nowMs,
  );
  await context.images.change((images) => {
    if (images.canary) return;
    const state: CanaryState = node ? { phase: 'MovingPods', node } : { phase: 'Launching' };
    images.canary = { goal, nodePool, image, soakMs, startedAtMs, pool, controls, state };
    if (failure)
      recordState(images, images.canary, { phase: 'Failed', node, cause: failure, evidence: 'node' }, undefined, nowMs);
  });
  await context.ledger.change((ledger) => Object.assign(ledger, { trial: undefined }));
  return true;
}
