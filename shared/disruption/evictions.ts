import { z } from 'zod';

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
