import { z } from 'zod';
import { HOUR_MS } from '../model/time.js';
import { FORCED } from './backoff.js';
import { canaryPoolName, trialSchema } from './canary.js';
import { ledgerSchema } from './ledger.js';
import { withPhase } from './scale-up.js';

const FAILING_NODE_POOL_MS = 6 * HOUR_MS;

/** What format 2 stores in another way. */
const format1 = z.looseObject({
  formatVersion: z.literal(1),
  launches: z
    .array(z.looseObject({ triesImage: z.literal(true).optional(), request: z.looseObject({}).optional() }))
    .default([]),
  moves: z.array(z.looseObject({ id: z.string(), awaitsRival: z.literal(true).optional() })).default([]),
  trial: trialSchema.optional(),
  rests: z.array(z.looseObject({ untilMs: z.number(), cause: z.string() })).default([]),
  restingNodes: z
    .record(
      z.string(),
      z.object({ untilMs: z.number(), times: z.number(), cause: z.string(), departing: z.literal(true).optional() }),
    )
    .default({}),
  stuckPools: z.record(z.string(), z.number()).default({}),
  launchFaults: z
    .array(
      z.object({ nodePool: z.string(), reason: z.string(), message: z.string(), times: z.number(), atMs: z.number() }),
    )
    .default([]),
  poolWritesHeldUntilMs: z.number().optional(),
});

type Format1 = z.output<typeof format1>;

/** A ledger of any released format, as one of the present format. */
export const storedLedger = z.preprocess(
  (stored: { formatVersion?: unknown } | null) =>
    stored?.formatVersion === 1 ? toFormat2(format1.parse(stored)) : stored,
  ledgerSchema,
);

function toFormat2(old: Format1): object {
  const { trial } = old;
  const awaitsLaunch = trial && !trial.launch && !trial.node;
  return {
    ...old,
    formatVersion: 2,
    launches: old.launches.map((each) => ({
      ...each,
      newestImage: each.triesImage,
      request: each.request && withPhase(each.request),
    })),
    moves: old.moves.map((each) => ({
      ...each,
      handsOver: each.awaitsRival,
      held: each.id === trial?.move || undefined,
    })),
    nextPool: awaitsLaunch
      ? { nodePool: trial.nodePool, name: canaryPoolName(trial), newestImage: trial.image !== undefined }
      : undefined,
    backoffs: Object.fromEntries(backoffsIn(old)),
    lastPlan: old.lastLook,
    lastNotices: old.lastTold,
    rounds: old.repairs,
  };
}

function* backoffsIn(old: Format1): Generator<[key: string, backoff: object]> {
  const once = { times: 1, sinceMs: 0, cause: 'an earlier release backed it off' };
  for (const [index, { untilMs, cause, ...scope }] of old.rests.entries())
    yield [`offering/${index}`, { ...once, untilMs, cause, scope }];
  for (const [node, { departing, ...backoff }] of Object.entries(old.restingNodes))
    yield [`node/${node}`, { ...once, ...backoff, code: departing && FORCED }];
  for (const [pool, untilMs] of Object.entries(old.stuckPools)) yield [`agentPool/${pool}`, { ...once, untilMs }];
  for (const { nodePool, reason, message, times, atMs } of old.launchFaults)
    yield [
      `nodePool/${nodePool}`,
      { code: reason, cause: message, times, sinceMs: atMs, untilMs: atMs + FAILING_NODE_POOL_MS },
    ];
  if (old.poolWritesHeldUntilMs !== undefined) yield ['cluster/', { ...once, untilMs: old.poolWritesHeldUntilMs }];
}
