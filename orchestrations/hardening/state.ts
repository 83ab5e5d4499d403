import { z } from 'zod';
import type { Workflow } from '../workflow/definition.js';

export const options = z.strictObject({
  /** Switch although some pods would then fit on no node. */
  acceptUnschedulable: z.boolean().default(false),
});

export const state = z.object({
  /** Set before the first write, whose reply may be lost. */
  switchingSinceMs: z.number().optional(),
  /** How many updates AKS has accepted. */
  updates: z.number().default(0),
  switched: z.boolean().default(false),
  /** The ids of the upgrades that it has followed. */
  upgrades: z.array(z.string()).default([]),
  /** The most nodes that were left to replace at once. */
  total: z.number().default(0),
});

export type HardeningOptions = z.output<typeof options>;
export type HardeningState = z.output<typeof state>;
export type HardeningWorkflow = Workflow<HardeningOptions, HardeningState>;
