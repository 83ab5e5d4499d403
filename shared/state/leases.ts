import { z } from 'zod';
import { MINUTE_MS } from '../model/time.js';
import type { Ledger } from './ledger.js';

/** Longer than Durable takes to redeliver an activity after a crash. */
const LEASE_MS = 8 * MINUTE_MS;
const RENEW_AFTER_MS = 2 * MINUTE_MS;

export const ownerSchema = z.object({ workflow: z.string(), untilMs: z.number() });

/**
 * Work in the ledger is leased to the orchestration that sees it through. When that one dies, the
 * next adopts the work. Should both run, no harm is done, since every step may run twice.
 */
export interface Owned {
  readonly id: string;
  owner?: z.output<typeof ownerSchema>;
}

export function isOrphan({ owner }: Owned, nowMs: number): boolean {
  return owner === undefined || owner.untilMs <= nowMs;
}

export interface Work {
  readonly launchIds: readonly string[];
  readonly moveIds: readonly string[];
}

export const NO_WORK: Work = { launchIds: [], moveIds: [] };

/** Takes over what has no owner, and lists all that the workflow owns. */
export function adoptWork({ launches, moves }: Ledger, workflow: string, nowMs: number): Work {
  return { launchIds: adopt(launches, workflow, nowMs), moveIds: adopt(moves, workflow, nowMs) };
}

function adopt(entries: readonly Owned[], workflow: string, nowMs: number): string[] {
  for (const entry of entries) if (isOrphan(entry, nowMs)) entry.owner = { workflow, untilMs: nowMs + LEASE_MS };
  return entries.filter(({ owner }) => owner?.workflow === workflow).map(({ id }) => id);
}

/** Extends the lease. It seldom changes anything, so that polling writes little. */
export function renew(entry: Owned | undefined, nowMs: number): void {
  if (entry?.owner && entry.owner.untilMs - nowMs < LEASE_MS - RENEW_AFTER_MS) entry.owner.untilMs = nowMs + LEASE_MS;
}
