import { HOUR_MS } from '../model/time.js';
import type { Trial } from '../state/canary.js';
import type { Images } from '../state/image-record.js';
import type { Snapshot } from '../state/snapshot.js';
import type { Drift } from './drift.js';

const GOALS_KEPT = 200;
const CANARIES_KEPT = 20;
/** A region may get an image some time after it is announced, so this is worth another try. */
export const FUTILE_HALT_MS = 6 * HOUR_MS;

export function noteGoal(images: Images, goal: string, outcome: Images['goals'][string]): void {
  const others = Object.entries(images.goals).filter(([key]) => key !== goal);
  const kept = others.sort(([, a], [, b]) => a.atMs - b.atMs).slice(1 - GOALS_KEPT);
  images.goals = { ...Object.fromEntries(kept), [goal]: outcome };
}

/** Kept with the image, since a cancel or a lost ledger ends the trial and leaves its node running. */
export function noteCanary(images: Images, image: string, node: string): void {
  const entry = images.images[image];
  if (entry && !entry.canaries?.includes(node))
    entry.canaries = [...(entry.canaries ?? []), node].slice(-CANARIES_KEPT);
}

/** `image` is the one that the canary really ran, which a release in between may have made a newer one. */
export function notePassed(images: Images, trial: Trial, image: string | undefined, nowMs: number): void {
  noteGoal(images, trial.goal, { atMs: nowMs, passed: true });
  if (trial.image && image)
    images.images[image] = { seenAtMs: images.images[image]?.seenAtMs ?? nowMs, verdict: 'approved' };
}

/** Where the image was new it takes the blame. Any other change then gets a canary of its own. */
export function noteFailed(
  images: Images,
  trial: Trial,
  image: string | undefined,
  cause: string,
  nowMs: number,
): void {
  const blamed = trial.image && (image ?? trial.image);
  const rejection = { verdict: 'rejected', cause, provisional: undefined } as const;
  if (blamed) images.images[blamed] = { seenAtMs: nowMs, ...images.images[blamed], ...rejection };
  else noteGoal(images, trial.goal, { atMs: nowMs, halt: `its canary failed: ${cause}` });
}

/** An operator's request lifts every halt, and with `retryRejected` gives rejected images another canary. */
export function liftHalts(images: Images, retryRejected: boolean): void {
  images.goals = Object.fromEntries(Object.entries(images.goals).filter(([, { halt }]) => !halt));
  for (const image of Object.values(images.images)) {
    if (retryRejected && image.verdict === 'rejected') Object.assign(image, { verdict: 'untried', cause: undefined });
  }
}

/** A node that was launched to meet a goal, and does not. More of them would never end. */
export function bornOutdated(drift: readonly Drift[], { ledger: { moves, trial } }: Snapshot): Drift | undefined {
  const goals = new Map(
    moves.flatMap(({ goal, destinations }) =>
      destinations.filter(({ claim }) => claim).map(({ node }) => [node, goal]),
    ),
  );
  if (trial) goals.set(trial.node, trial.goal);
  return drift.find(({ node, goal }) => goals.get(node.name) === goal);
}
