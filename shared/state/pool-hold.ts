import { MINUTE_MS } from '../model/time.js';
import type { Ledger } from './ledger.js';

/** Shorter than a launch waits for its pool. */
const HOLD_MS = 4 * MINUTE_MS;
/** Pending pods get this long between two holds. */
const PAUSE_MS = 6 * MINUTE_MS;

/** AKS refuses to update a cluster while any pool is busy, which on a lively one is always. */
export function holdPoolWrites(ledger: Ledger, nowMs: number): void {
  if (nowMs >= (ledger.poolWritesHeldUntilMs ?? -Infinity) + PAUSE_MS) ledger.poolWritesHeldUntilMs = nowMs + HOLD_MS;
}

export function releasePoolWrites(ledger: Ledger): void {
  ledger.poolWritesHeldUntilMs = undefined;
}

export function arePoolWritesHeld({ poolWritesHeldUntilMs = -Infinity }: Ledger, nowMs: number): boolean {
  return nowMs < poolWritesHeldUntilMs;
}
