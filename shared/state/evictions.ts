import { z } from 'zod';
import { HOUR_MS, MINUTE_MS } from '../model/time.js';

/** No older snapshot may be acted on, since the ledger no longer has all the evictions made after it. */
export const SNAPSHOT_AGE_MAX_MS = 2 * MINUTE_MS;
const PODS_KEPT_MS = 2 * SNAPSHOT_AGE_MAX_MS;
/** A workload that stays smaller for this long is taken to have been scaled down. */
const REPLICAS_KEPT_MS = 6 * HOUR_MS;

/** Evictions that a snapshot may not show. */
export const evictionsSchema = z.array(
  z.object({
    workload: z.string(),
    /** They were just cleared, and another move's snapshot may be older. */
    pods: z.array(z.string()),
    /** Where its controller cannot be read: how many replicas it had, until it has as many again. */
    replicas: z.number().optional(),
    atMs: z.number(),
  }),
);

export type Eviction = z.output<typeof evictionsSchema>[number];

export function recentEvictions(evictions: readonly Eviction[] | undefined, nowMs: number): Eviction[] {
  return (evictions ?? [])
    .map((eviction) => (nowMs < eviction.atMs + PODS_KEPT_MS ? eviction : { ...eviction, pods: [] }))
    .filter(
      ({ pods, replicas, atMs }) => pods.length > 0 || (replicas !== undefined && nowMs < atMs + REPLICAS_KEPT_MS),
    );
}

/** The evictions less these pods, which were cleared at `atMs` and stayed after all. */
export function withdrawn(evictions: readonly Eviction[], uids: ReadonlySet<string>, atMs: number): Eviction[] {
  return evictions.map((eviction) =>
    eviction.atMs === atMs ? { ...eviction, pods: eviction.pods.filter((uid) => !uids.has(uid)) } : eviction,
  );
}
