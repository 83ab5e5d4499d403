import { z } from 'zod';
import { agentPoolName, type Workflow } from '../workflow/definition.js';

export const options = z.strictObject({
  pool: agentPoolName,
  /** The codes of blockers that are not to stop the start. */
  accept: z.array(z.string()).default([]),
});

export const state = z.object({
  /** Saved before the autoscaler is turned off, because AKS then forgets them. */
  autoscaler: z.object({ minCount: z.number(), maxCount: z.number() }).optional(),
  /** The pool was seen at rest with its autoscaler off. */
  takenOver: z.boolean().default(false),
  /** The most nodes that were left at once. */
  total: z.number().default(0),
  emptiedAtMs: z.number().optional(),
});

export type AdoptOptions = z.output<typeof options>;
export type AdoptState = z.output<typeof state>;
export type AdoptWorkflow = Workflow<AdoptOptions, AdoptState>;
