import { setVerdict } from '../images/verdicts.js';
import { HOUR_MS } from '../model/time.js';
import type { Canary, CanaryState } from '../state/canary.js';
import type { Images } from '../state/image-record.js';
import type { Ledger } from '../state/ledger.js';
import type { Drift } from './drift.js';

// What came of each change that a canary tried, and of its image.

/** A region may get an image some time after it is announced, so a halt that blames nothing ends by itself. */
export const DOUBT_HALT_MS = 6 * HOUR_MS;
/** One bad node may be bad luck, so after this long the change gets a second canary. */
const SECOND_CANARY_MS = HOUR_MS;
const CANARIES_KEPT = 20;

const GOALS_KEPT = 200;

export function noteGoal(images: Images, goal: string, outcome: Images['goals'][string]): void {
  const others = Object.entries(images.goals).filter(([key]) => key !== goal);
  const kept = others.sort(([, a], [, b]) => a.atMs - b.atMs).slice(1 - GOALS_KEPT);
  images.goals = { ...Object.fromEntries(kept), [goal]: { ...images.goals[goal], ...outcome } };
}

/** Moves the stored canary on, with the verdict that its new phase brings. `image` is the one that its node really runs. */
export function recordState(
  images: Images,
  canary: Canary,
  state: CanaryState,
  image: string | undefined,
  nowMs: number,
): void {
  const { goal } = canary;
  images.canary = { ...canary, state };
  const tried = canary.image && (image ?? canary.image);
  const entry = images.images[tried ?? ''];
  if (entry && 'node' in state) entry.canaries = withCanary(entry.canaries, state.node);
  if (state.phase === 'Passed') {
    noteGoal(images, goal, { atMs: nowMs, passed: true });
    if (tried)
      setVerdict(images, tried, 'approved', {
        unproven: (state.isUnproven && (entry?.verdict !== 'approved' || entry.unproven)) || undefined,
      });
  }
  if (state.phase !== 'Failed') return;
  const { node, cause, evidence } = state;
  // Where the image was new it takes the blame. Any other change then gets a canary of its own.
  if (tried && evidence !== 'none') {
    const isFinal = evidence === 'pods' || entry?.retried;
    setVerdict(images, tried, 'rejected', { cause, retryAtMs: isFinal ? undefined : nowMs + SECOND_CANARY_MS });
  } else {
    const earlier = images.goals[goal]?.canaries;
    const haltMs = { none: DOUBT_HALT_MS, node: earlier ? undefined : SECOND_CANARY_MS, pods: undefined }[evidence];
    noteGoal(images, goal, {
      atMs: nowMs,
      halt: `its canary failed: ${cause}`,
      untilMs: haltMs && nowMs + haltMs,
      canaries: withCanary(earlier, node),
    });
  }
}

function withCanary(canaries: string[] = [], node: string | undefined): string[] {
  return [...new Set([...canaries, ...(node ? [node] : [])])].slice(-CANARIES_KEPT);
}

/** An operator's request lifts every halt, and with `retryRejected` gives rejected images another canary. */
export function liftHalts(images: Images, retryRejected: boolean): void {
  images.goals = Object.fromEntries(Object.entries(images.goals).filter(([, { halt }]) => !halt));
  for (const [image, { verdict }] of Object.entries(images.images)) {
    if (retryRejected && verdict === 'rejected') setVerdict(images, image, 'untried');
  }
}

/** A node that was launched to meet a goal, and does not. More of them would never end. */
export function bornOutdated(drift: readonly Drift[], { moves }: Ledger): Drift | undefined {
  const goals = new Map(
    moves.flatMap(({ goal, destinations }) =>
      destinations.filter(({ claim }) => claim).map(({ node }) => [node, goal]),
    ),
  );
  return drift.find(({ node, goal }) => goals.get(node.name) === goal);
}

export function describeFutility({ node, causes }: Drift): string {
  return `a replacement would be out of date too, as ${node.name} is: ${causes.join('; ')}`;
}
