import { Allowances } from '../disruption/budgets.js';
import type { Candidate } from '../disruption/candidates.js';
import { disruptionInputOf, voluntaryWorkBlocker } from '../disruption/consolidation/decide.js';
import { addMoves } from '../disruption/moves.js';
import { nodeProtection } from '../disruption/protection.js';
import type { DisruptionInput, Move } from '../disruption/types.js';
import { isWindowOpen, nextWindowMs } from '../disruption/windows.js';
import type { NodePool } from '../model/node-pool.js';
import type { Reason } from '../scheduling/types.js';
import type { Trial } from '../state/canary.js';
import type { Ledger } from '../state/ledger.js';
import { BLOCKED_DRAIN_MS, sourceNames } from '../state/moves.js';
import type { Snapshot } from '../state/snapshot.js';
import { idleSources, newTrial } from './canary.js';
import { type Drift, findDrift } from './drift.js';
import { decideDrift, type Outdated } from './replacements.js';

export interface Rollout {
  readonly drift: readonly Drift[];
  readonly moves: readonly Move[];
  /** Set when one of the moves brings a canary. */
  readonly trial?: { readonly record: Trial; readonly move: Move };
  /** Why each other out-of-date node stays for now. */
  readonly stays: ReadonlyMap<string, Reason>;
  /** Why none of the moves may be made. */
  readonly blocker?: string;
}

export interface RolloutTerms {
  readonly force?: boolean;
  /** Empty means all. */
  readonly nodePools?: readonly string[];
  /** Nodes that have failed in this run. */
  readonly skipped?: Readonly<Record<string, string>>;
}

/** The next step towards a current fleet: a canary where one is due, and as many replacements as the budgets allow. */
export function decideRollout(
  snapshot: Snapshot,
  terms: RolloutTerms = {},
  found: readonly Drift[] = findDrift(snapshot),
): Rollout {
  const { force = false, nodePools = [], skipped = {} } = terms;
  const drift = driftWithin(nodePools, found);
  const stays = holdsOf(drift, snapshot, skipped);
  const outdated = new Map<string, Outdated>();
  for (const each of drift.filter(({ node }) => !stays.has(node.name))) {
    const hasGracePeriod = each.nodePool.terminationGracePeriodMs < Infinity;
    const forced = force || (hasGracePeriod && !nodeProtection(each.node));
    outdated.set(each.node.name, { forced, forCanary: needsCanary(each, snapshot) });
  }
  const blocker = voluntaryWorkBlocker(snapshot);
  if (outdated.size === 0) return { drift, moves: [], stays, blocker };

  const input = disruptionInputOf(snapshot);
  const decision = decideDrift(input, outdated);
  const chosen =
    decision.moves.length > 0 ? decision.moves : drainFirst(decision.irreplaceable, outdated, input, snapshot.ledger);
  const byName = new Map(drift.map((each) => [each.node.name, each]));
  const moves: Move[] = [];
  let trial: Rollout['trial'];
  for (const proposed of chosen) {
    const source = byName.get(proposed.sources[0]?.name ?? '');
    if (!source) continue;
    const forCanary = outdated.get(source.node.name)?.forCanary;
    // Nodes that are bought beside a canary keep the approved image, so they are not held to the goal.
    const goal = forCanary && proposed.launch.length > 1 ? undefined : source.goal;
    const move = { ...proposed, goal, forceAfterMs: forceAfterMs(source.nodePool, force) };
    moves.push(move);
    if (forCanary) trial = { record: newTrial(source, drift, snapshot), move };
    outdated.delete(source.node.name);
  }
  for (const name of outdated.keys()) stays.set(name, decision.stays.get(name) ?? LEAVING);
  return { drift, moves, trial, stays, blocker };
}

/** No names means every NodePool. */
export function driftWithin(nodePools: readonly string[], drift: readonly Drift[]): Drift[] {
  return drift.filter(({ nodePool }) => nodePools.length === 0 || nodePools.includes(nodePool.name));
}

/** Makes the moves count, unless the ledger has moved on since the survey. */
export function commitRollout(ledger: Ledger, snapshot: Snapshot, { moves, trial }: Rollout): boolean {
  if (ledger.epoch !== snapshot.ledger.epoch) return false;
  addMoves(
    ledger,
    snapshot,
    moves.filter((move) => move !== trial?.move),
  );
  if (trial) {
    // Entered last, since the next node launched for its NodePool becomes the canary.
    ledger.trial = { ...trial.record };
    addMoves(ledger, snapshot, [trial.move]);
    if (!trial.move.drainsFirst) ledger.trial.move = ledger.moves.at(-1)?.id;
  }
  return true;
}

const UNPROVEN: Reason = {
  code: 'Unproven',
  message: "its new image must first pass a canary on a node that runs a workload's pod",
};
const LEAVING: Reason = { code: 'Leaving', message: 'the node is leaving' };

function needsCanary({ untriedImage, extent, goal }: Drift, { images }: Snapshot): boolean {
  return untriedImage !== undefined || (extent !== 'image' && !images.goals[goal]?.passed);
}

function holdsOf(
  drift: readonly Drift[],
  snapshot: Snapshot,
  skipped: Readonly<Record<string, string>>,
): Map<string, Reason> {
  const moving = new Set(sourceNames(snapshot.ledger.moves));
  const isIdleSource = idleSources(snapshot);
  const reasonFor = (each: Drift): Reason | undefined => {
    const failure = skipped[each.node.name];
    if (moving.has(each.node.name)) return LEAVING;
    if (failure) return { code: 'Failed', message: failure };
    return holdOf(each, snapshot) ?? (isIdleSource(each) ? UNPROVEN : undefined);
  };
  return new Map(
    drift.flatMap((each) => {
      const reason = reasonFor(each);
      return reason ? [[each.node.name, reason] as const] : [];
    }),
  );
}

function holdOf(drift: Drift, snapshot: Snapshot): Reason | undefined {
  const { nodePool, futile, goal } = drift;
  const { images, ledger, nowMs } = snapshot;
  const { halt, untilMs = Infinity } = images.goals[goal] ?? {};
  if (halt && untilMs > nowMs) return { code: 'Halted', message: halt };
  if (futile) return { code: 'Halted', message: futile };
  if (!isWindowOpen(nodePool, nowMs)) {
    const opens = new Date(nextWindowMs(nodePool, nowMs) ?? nowMs).toISOString();
    return { code: 'Window', message: `the maintenance window of NodePool ${nodePool.name} opens at ${opens}` };
  }
  return ledger.trial && needsCanary(drift, snapshot)
    ? { code: 'Canary', message: 'it waits for the canary' }
    : undefined;
}

function forceAfterMs({ terminationGracePeriodMs }: NodePool, force: boolean): number | undefined {
  const afterMs = Math.min(terminationGracePeriodMs, force ? BLOCKED_DRAIN_MS : Infinity);
  return afterMs < Infinity ? afterMs : undefined;
}

/** The last resort, once no other upgrade is under way that could free what a replacement needs. */
function drainFirst(
  candidates: readonly Candidate[],
  outdated: ReadonlyMap<string, Outdated>,
  input: DisruptionInput,
  { moves, launches }: Ledger,
): Move[] {
  if (moves.some(({ reason }) => reason === 'Drifted')) return [];
  const allowances = new Allowances(input);
  const chosen: Candidate[] = [];
  for (const candidate of candidates) {
    const { nodePool, node } = candidate;
    const unavailable = chosen.filter((other) => other.nodePool === nodePool).length;
    const isRefilling = launches.some(({ spec }) => spec.nodePool === nodePool?.name);
    if (isRefilling || unavailable >= (nodePool?.maxUnavailable ?? 0) || allowances.check(nodePool, 'Drifted'))
      continue;
    if (outdated.get(node.name)?.forCanary) return chosen.length > 0 ? chosen.map(unreplaced) : [unreplaced(candidate)];
    allowances.spend(nodePool);
    chosen.push(candidate);
  }
  return chosen.map(unreplaced);
}

function unreplaced({ node }: Candidate): Move {
  return { reason: 'Drifted', sources: [node], launch: [], placed: [], saving: 0, drainsFirst: true };
}
