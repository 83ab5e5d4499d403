import { z } from 'zod';
import type { Workflow } from '../workflow/definition.js';

export const options = z.strictObject({
  /** After 15 minutes a blocked drain deletes its pods. */
  force: z.boolean().default(false),
  nodePools: z.array(z.string()).max(100).default([]),
  retryRejected: z.boolean().default(false),
});

export const state = z.object({
  /** Whether the halts of earlier runs have been lifted, as an operator's request does once. */
  lifted: z.boolean().default(false),
  /** The most nodes that were out of date at once. */
  total: z.number().default(0),
  blockedSinceMs: z.record(z.string(), z.number()).default({}),
  /** Nodes given up on, and why. */
  failed: z.record(z.string(), z.string()).default({}),
  /** By goal: the last canary that got no pod. */
  unused: z.record(z.string(), z.string()).default({}),
  /** Set before the canary is dealt with, so that a repeat still ends the run. */
  halt: z.string().optional(),
});

export type UpgradeOptions = z.output<typeof options>;
export type UpgradeState = z.output<typeof state>;
export type UpgradeWorkflow = Workflow<UpgradeOptions, UpgradeState>;
