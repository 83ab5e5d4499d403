import { z } from 'zod';
import { MINUTE_MS, SECOND_MS } from '../model/time.js';

// Azure's token buckets, which all clusters of a subscription and region share. Requests that race for them
// starve each other: every step gets its first read, and none its last. So a step may begin only while
// tokens are left for those under way.

/** Each is a little below Azure's own, which leaves room for other callers. */
const BUCKETS = {
  /** AKS's "all other APIs": 60, and 1 a second. */
  aks: { size: 55, refillMs: 1100 },
  /** 200, and 2 a second. */
  operations: { size: 150, refillMs: 550 },
  /** Resource Manager's: 200, and 10 a second. */
  writes: { size: 150, refillMs: 120 },
} as const;

interface Terms {
  readonly bucket: keyof typeof BUCKETS;
  /** Tokens that it leaves for more urgent requests. */
  readonly leaves: number;
  readonly waitMaxMs: number;
}

const TERMS = {
  /** Listing pools yields first, because the cluster resource lists them too. */
  listing: { bucket: 'aks', leaves: 40, waitMaxMs: 0 },
  /** Reading a pool is how a step begins. */
  opening: { bucket: 'aks', leaves: 30, waitMaxMs: 3 * SECOND_MS },
  following: { bucket: 'aks', leaves: 15, waitMaxMs: MINUTE_MS },
  acting: { bucket: 'aks', leaves: 0, waitMaxMs: 20 * SECOND_MS },
  /** Relies on a fresh read of the node and the mode, so it is better retried from the start than sent late. */
  disrupting: { bucket: 'aks', leaves: 0, waitMaxMs: 2 * SECOND_MS },
  polling: { bucket: 'operations', leaves: 0, waitMaxMs: 0 },
  putting: { bucket: 'writes', leaves: 0, waitMaxMs: 10 * SECOND_MS },
} as const satisfies Record<string, Terms>;

export type RequestKind = keyof typeof TERMS;

/** The longest delay of a disrupting request, including the budget's update, which a slow store can make a minute. */
const DISRUPTION_DELAY_MAX_MS = 5 * SECOND_MS;

/** A bucket that refills later than this is reset: only a wrong clock can have written it. */
const AHEAD_MAX_MS = 5 * MINUTE_MS;

/** Stored: add fields with a default. A bucket is kept as the time at which it will be full again. */
export const budgetSchema = z.object({
  formatVersion: z.literal(1),
  fullAtMs: z.record(z.string(), z.number()).default({}),
});

export type Budget = z.output<typeof budgetSchema>;

/** Takes a token and says how long to wait for it, unless that is too long for this kind of request. */
export function takeToken(budget: Budget, requestKind: RequestKind, nowMs: number): number | undefined {
  const { bucket, leaves, waitMaxMs } = TERMS[requestKind];
  const { size, refillMs } = BUCKETS[bucket];
  const aheadMs = (budget.fullAtMs[bucket] ?? nowMs) - nowMs;
  const owedMs = (aheadMs > AHEAD_MAX_MS ? 0 : Math.max(0, aheadMs)) + refillMs;
  const waitMs = Math.max(0, owedMs - (size - leaves) * refillMs);
  if (waitMs > waitMaxMs) return undefined;
  budget.fullAtMs[bucket] = nowMs + owedMs;
  return waitMs;
}

export function isTooLate(requestKind: RequestKind, delayMs: number): boolean {
  return requestKind === 'disrupting' && delayMs > DISRUPTION_DELAY_MAX_MS;
}

/** Classifies a request to AKS. Undefined, and so not paced, if it has its own bucket or a spot notice may wait for it. */
export function requestKindOf(method: string, { pathname, searchParams }: URL): RequestKind | undefined {
  const [, path = ''] = pathname.toLowerCase().split('/providers/microsoft.containerservice/');
  const [type, , collection, name, part] = path.split('/');
  if (type === 'locations') return 'polling';
  if (type !== 'snapshots' && collection !== 'agentpools') return undefined;
  const isPool = name !== undefined && part === undefined;
  if (method !== 'GET' && type === 'snapshots') return 'acting';
  if (method !== 'GET') return method === 'PUT' && isPool ? 'putting' : 'disrupting';
  if (isPool) return 'opening';
  const isFirstPage = [...searchParams.keys()].every((key) => key === 'api-version');
  return collection === 'agentpools' && name === undefined && isFirstPage ? 'listing' : 'following';
}
