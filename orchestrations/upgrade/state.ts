import { z } from 'zod';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { Drift } from '../../shared/upgrade/drift.js';
import type { Workflow } from '../workflow/definition.js';

export const options = z.strictObject({
  /** After 15 minutes a blocked drain deletes its pods. */
  force: z.boolean().default(false),
  nodePools: z.array(z.string()).max(100).default([]),
  retryRejected: z.boolean().default(false),
});

export const state = z.object({
  phase: z.enum(['Rolling', 'Canary', 'RollingBack']).default('Rolling'),
  /** Whether the halts of earlier runs have been lifted, as an operator's request does once. */
  lifted: z.boolean().default(false),
  /** The most nodes that were out of date at once. */
  total: z.number().default(0),
  blockedSinceMs: z.record(z.string(), z.number()).default({}),
  /** Nodes given up on, and why. */
  failed: z.record(z.string(), z.string()).default({}),

  /** Why the workflow is to fail. Set before the cause is cleared away, so that a repeat still ends it. */
  halt: z.string().optional(),
});

export type UpgradeOptions = z.output<typeof options>;
export type UpgradeState = z.output<typeof state>;
export type UpgradeWorkflow = Workflow<UpgradeOptions, UpgradeState>;

/** What one step of an upgrade works with. */
export interface UpgradeStep {
  readonly context: ClusterContext;
  readonly workflow: UpgradeWorkflow;
  readonly snapshot: Snapshot;
  readonly drift: readonly Drift[];
}
