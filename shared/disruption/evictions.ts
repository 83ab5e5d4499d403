import { z } from 'zod';
import { MINUTE_MS } from '../model/time.js';

/** Longer than any snapshot is old when it is acted on, plus the time that a wave's evictions take. */
const KEPT_MS = 2 * MINUTE_MS;

/** Evictions that were just cleared, and that another move's snapshot may not show yet. */
export const evictionsSchema = z.array(
  z.object({
    workload: z.string(),
    pods: z.array(z.string()),
    /** How many replicas it had, for when its controller cannot be read. */
    replicas: z.number(),
    atMs: z.number(),
  }),
);

export type Eviction = z.output<typeof evictionsSchema>[number];

export function recentEvictions(evictions: readonly Eviction[] | undefined, nowMs: number): Eviction[] {
  return (evictions ?? []).filter(({ pods, atMs }) => pods.length > 0 && nowMs < atMs + KEPT_MS);
}

/** For pods that were cleared at `atMs`, and stayed after all. */
export function withdrawn(evictions: readonly Eviction[], uids: ReadonlySet<string>, atMs: number): Eviction[] {
  return evictions.map((eviction) =>
    eviction.atMs === atMs ? { ...eviction, pods: eviction.pods.filter((uid) => !uids.has(uid)) } : eviction,
  );
}
