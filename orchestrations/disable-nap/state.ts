import { z } from 'zod';
import { BLOCKER_CODES } from '../../shared/migration/blocker-findings.js';
import { poolSpec } from '../../shared/model/pool-spec.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { BLOCKED_DRAIN_MS } from '../../shared/state/moves.js';
import { scaleUpSchema, withPhase } from '../../shared/state/scale-up.js';
import type { StepResult, Workflow } from '../workflow/definition.js';
import { countDown } from '../workflow/definition.js';
import { EDITS } from './edits.js';

const POLL_MS = 15 * SECOND_MS;
/** What each phase starts with. */
export const NO_PROGRESS = { sinceMs: undefined, left: undefined, total: 0 };

export const options = z.strictObject({
  /** Room to spare on the fixed pools. */
  marginPercent: z.number().min(0).max(200).default(10),
  /** The blockers to go ahead in spite of. */
  accept: z.array(z.enum(BLOCKER_CODES)).default([]),
  /** Carry on until Joiner provisions the cluster, and remove the fixed capacity again. */
  handOver: z.boolean().default(false),
  /** Delete the pods that block a drain of Joiner's for too long. */
  force: z.boolean().default(false),
});

/** One write to one agent pool, and what came of it. */
const addition = z.object({
  pool: z.string(),
  nodes: z.number(),
  /** Set when the write creates the pool. */
  spec: poolSpec.optional(),
  request: scaleUpSchema.optional(),
  /** Those that the write brought, and so the only ones that the workflow may remove. Set when its operation ends. */
  machines: z.array(z.string()).optional(),
  /** Why some or all of the nodes did not come. */
  failure: z.object({ code: z.string(), message: z.string(), atMs: z.number() }).optional(),
  settled: z.boolean().default(false),
});

export const state = z.object({
  phase: z
    .enum(['BackingUp', 'Limiting', 'AddingCapacity', 'Draining', 'Switching', 'HandingOver', 'Retiring', 'Cancelling'])
    .default('BackingUp'),
  /** When the phase began, or last got somewhere. */
  sinceMs: z.number().optional(),
  napWasOn: z.boolean().default(false),
  /** By NodePool: the edit that it was last seen to have. */
  edited: z.record(z.string(), z.enum(EDITS)).default({}),
  additions: z.array(z.preprocess(fromFormat1, addition)).default([]),
  /** Where in `additions` the latest order begins. */
  lastOrderFrom: z.number().default(0),
  /** How often capacity has been ordered since a node last left. */
  rounds: z.number().default(0),
  /** The nodes that the phase has to remove: the most there were, and how many at the last step. */
  total: z.number().default(0),
  left: z.number().optional(),
  /** The NodePools and classes that there were at the switch, which may take them away. */
  present: z.array(z.string()).default([]),
  /** Set before each write of the mode, whose reply may be lost. */
  switchSentAtMs: z.number().optional(),
  /** How many updates of the cluster AKS has accepted. */
  updates: z.number().default(0),
  switchedAtMs: z.number().optional(),
  cancelledAtMs: z.number().optional(),
});

export type MigrationOptions = z.output<typeof options>;
export type MigrationState = z.output<typeof state>;
export type Addition = z.output<typeof addition>;
export type MigrationWorkflow = Workflow<MigrationOptions, MigrationState>;

export function forceOf({ options }: MigrationWorkflow): { forceAfterMs?: number } {
  return options.force ? { forceAfterMs: BLOCKED_DRAIN_MS } : {};
}

export function working({ state }: MigrationWorkflow, message: string, waitMs = POLL_MS, left?: number): StepResult {
  const count = left === undefined ? {} : countDown({ ...state }, left);
  return { progress: { phase: state.phase, message, ...count }, waitMs };
}

/** Ends the phase. The orchestrator chooses the next by the outcome. */
export async function finish(
  workflow: MigrationWorkflow,
  message: string,
  facts: Partial<MigrationState> = {},
  outcome = 'Done',
): Promise<StepResult> {
  const { phase } = workflow.state;
  await workflow.save((latest) => {
    if (latest.phase === phase) Object.assign(latest, { ...NO_PROGRESS, ...facts });
  });
  return { progress: { phase, message }, waitMs: 0, outcome };
}

/** Notes how many nodes are `left`, and says for how long the phase has got nowhere. */
export function stalledMs(workflow: MigrationWorkflow, nowMs: number, left?: number): Promise<number> {
  return workflow.save((latest) => {
    if (left !== undefined && left < (latest.left ?? Infinity)) latest.rounds = 0;
    if (latest.sinceMs === undefined || latest.left !== left) Object.assign(latest, { sinceMs: nowMs, left });
    latest.total = Math.max(latest.total, left ?? 0);
    return nowMs - (latest.sinceMs ?? nowMs);
  });
}

/** Returns nothing unless the mode holds the workflow. Time on hold does not count towards its timeouts. */
export async function awaitRelease(workflow: MigrationWorkflow): Promise<StepResult | undefined> {
  const hold = await workflow.hold();
  if (!hold) return undefined;
  await workflow.set({ sinceMs: undefined });
  return working(workflow, `Waiting, because ${hold}`);
}

/** Pauses, since failing would leave the NodePools edited. Timeouts and retries start again on resume. */
export async function pause(workflow: MigrationWorkflow, cause: string): Promise<StepResult> {
  await workflow.set({ sinceMs: undefined, rounds: 0, updates: 0 });
  return { pause: cause };
}

/** Format 1 kept the time of acceptance beside the request, and had no phase. */
function fromFormat1(stored: { request?: object; acceptedAtMs?: number; machines?: string[] }): object {
  const { request, acceptedAtMs, machines } = stored;
  return {
    ...stored,
    request: request && withPhase({ acceptedAtMs, endedAtMs: machines && acceptedAtMs, ...request }),
  };
}
