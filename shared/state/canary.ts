import { z } from 'zod';

/** The canary under way. There is one at a time, so that a bad image costs one node. */
export const trialSchema = z.object({
  goal: z.string(),
  nodePool: z.string(),
  /** The untried image. Its canary gets a new pool from no snapshot. */
  image: z.string().optional(),
  soakMs: z.number(),
  startedAtMs: z.number(),
  /** The move whose node is kept, drained, until the canary has passed. */
  move: z.string().optional(),
  /** The NodePool's next node to be launched is the canary. */
  launch: z.string().optional(),
  claim: z.string().optional(),
  node: z.string().optional(),
  /** Workloads that had an unready pod beforehand, and so prove nothing. */
  unwell: z.array(z.string()),
  soakingSinceMs: z.number().optional(),
  /** Since when the canary has been as it is now. */
  health: z.object({ well: z.boolean(), sinceMs: z.number() }).optional(),
  /** Set by a launch whose machine never joined. */
  failure: z.string().optional(),
});

export type Trial = z.output<typeof trialSchema>;
