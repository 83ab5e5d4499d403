import { z } from 'zod';
import type { Workflow } from '../workflow/definition.js';

export const options = z.strictObject({
  /** The codes of blockers that are not to stop the start. */
  accept: z.array(z.string()).default([]),
  /** Whether AKS adds its own NodePools. By default only to a cluster that has none. */
  defaultNodePools: z.enum(['Auto', 'None']).optional(),
});

export const state = z.object({
  /** Fixed before the first write, because AKS's own NodePools would change the answer. */
  before: z
    .object({
      atMs: z.number(),
      napEnabled: z.boolean(),
      nodePools: z.array(z.string()),
      defaultNodePools: z.enum(['Auto', 'None']),
    })
    .optional(),
  /** When the mode may last have changed. */
  unsettledAtMs: z.number().default(0),
  /** How many updates AKS has accepted. */
  updates: z.number().default(0),
  switched: z.boolean().default(false),
  nodePoolsChecked: z.boolean().default(false),
  /** The node whose pods NAP is to place. */
  handedOver: z.object({ node: z.string(), atMs: z.number() }).optional(),
  /** The most nodes that were left at once. */
  total: z.number().default(0),
  emptiedAtMs: z.number().optional(),
  /** Set once the workflow is only waiting to end as failed. */
  failure: z.string().optional(),
});

export type EnableNapOptions = z.output<typeof options>;
export type EnableNapState = z.output<typeof state>;
export type EnableNapWorkflow = Workflow<EnableNapOptions, EnableNapState>;
