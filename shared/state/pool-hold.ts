import { MINUTE_MS } from '../model/time.js';
import { activeBackoff, backOff, forgetBackoffs, lastBackoff } from './backoff.js';
import type { Ledger } from './ledger.js';

/** Shorter than a launch waits for its pool. */
const HOLD_MS = 4 * MINUTE_MS;
/** Pending pods get this long between two holds. */
const PAUSE_MS = 6 * MINUTE_MS;

/** Holds launches and deletions. AKS refuses to update a cluster while any pool is busy, which on a lively one is always. */
export function holdPoolWrites(ledger: Ledger, nowMs: number): void {
  if (nowMs >= (lastBackoff(ledger, 'cluster')?.untilMs ?? -Infinity) + PAUSE_MS)
    backOff(ledger, 'cluster', '', { cause: 'an update of the cluster waits for idle pools', firstMs: HOLD_MS }, nowMs);
}

export function releasePoolWrites(ledger: Ledger): void {
  forgetBackoffs(ledger, 'cluster', () => true);
}

export function arePoolWritesHeld(ledger: Ledger, nowMs: number): boolean {
  return activeBackoff(ledger, 'cluster', '', nowMs) !== undefined;
}
