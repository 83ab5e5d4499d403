// Whatever has failed is tried again later, and this is the one record of when.

import { z } from 'zod';
import type { OfferingBackoff } from '../catalog/types.js';
import { digest } from '../model/digest.js';

const offeringScope = z.object({
  nodePool: z.string().optional(),
  quotaFamily: z.string().optional(),
  minVCpus: z.number().optional(),
  size: z.string().optional(),
  zone: z.string().optional(),
  capacityType: z.enum(['on-demand', 'spot']).optional(),
});

const backoff = z.object({
  cause: z.string(),
  code: z.string().optional(),
  /** How often in a row the subject has been backed off. */
  times: z.number(),
  sinceMs: z.number(),
  untilMs: z.number(),
  /** For an `offering`: those that it covers. */
  scope: offeringScope.optional(),
});

/** By `<kind>/<name>`. */
export const backoffsSchema = z.record(z.string(), backoff);

export type Backoff = z.output<typeof backoff>;
export type OfferingScope = z.output<typeof offeringScope>;

/**
 * An `offering` is not bought, and an `agentPool` not grown. A `node` is not disrupted voluntarily. A `nodePool` whose
 * launches keep failing supplies no replacement. The `cluster` gets no pool writes. The last three are remembered past
 * their end, until their subject goes or succeeds, so that a repeat can wait longer.
 */
type Kind = 'offering' | 'agentPool' | 'node' | 'nodePool' | 'cluster';

/** The code of a node's backoff that delays a forced disruption too. */
export const FORCED = 'Forced';

interface Holder {
  readonly backoffs: Record<string, Backoff>;
}

interface Terms extends Pick<Backoff, 'cause' | 'code' | 'scope'>, Partial<Pick<Backoff, 'times'>> {
  readonly firstMs: number;
  /** With this, the wait doubles each time. */
  readonly maxMs?: number;
}

export function backOff(ledger: Holder, kind: Kind, name: string, terms: Terms, nowMs: number): Backoff {
  const { firstMs, maxMs = firstMs, times = (lastBackoff(ledger, kind, name)?.times ?? 0) + 1, ...why } = terms;
  const entry = { ...why, times, sinceMs: nowMs, untilMs: nowMs + Math.min(firstMs * 2 ** (times - 1), maxMs) };
  ledger.backoffs[`${kind}/${name}`] = entry;
  return entry;
}

export function backOffOfferings(
  ledger: Holder,
  { cause, untilMs, ...scope }: OfferingScope & Pick<Backoff, 'cause' | 'untilMs'>,
  nowMs: number,
): void {
  backOff(ledger, 'offering', digest([scope, cause]), { cause, scope, firstMs: untilMs - nowMs }, nowMs);
}

/** It may have ended. */
export function lastBackoff({ backoffs }: Holder, kind: Kind, name = ''): Backoff | undefined {
  return backoffs[`${kind}/${name}`];
}

export function activeBackoff(ledger: Holder, kind: Kind, name: string, nowMs: number): Backoff | undefined {
  const last = lastBackoff(ledger, kind, name);
  return last && last.untilMs > nowMs ? last : undefined;
}

export function backoffsOf({ backoffs }: Holder, kind: Kind): [name: string, backoff: Backoff][] {
  return Object.entries(backoffs).flatMap(([key, each]) =>
    key.startsWith(`${kind}/`) ? [[key.slice(kind.length + 1), each]] : [],
  );
}

/** In the form that the planner takes. */
export function offeringBackoffs(ledger: Holder): OfferingBackoff[] {
  return backoffsOf(ledger, 'offering').map(([, { scope, untilMs, cause }]) => ({ ...scope, untilMs, cause }));
}

export function forgetBackoffs(ledger: Holder, kind: Kind, isOver: (name: string, backoff: Backoff) => boolean): void {
  for (const [name, each] of backoffsOf(ledger, kind))
    if (isOver(name, each)) delete ledger.backoffs[`${kind}/${name}`];
}

export function dropExpired(ledger: Holder, nowMs: number): void {
  for (const kind of ['offering', 'agentPool'] as const)
    forgetBackoffs(ledger, kind, (_, { untilMs }) => untilMs <= nowMs);
}
