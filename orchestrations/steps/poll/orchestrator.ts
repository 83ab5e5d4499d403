import { type Call, type Durable, type Progress, RETRY_MS, type Steps } from '../../step.js';

/** Durable replays the whole history for each call, so a long wait starts afresh after this many. */
const CALLS_PER_HISTORY = 6;

export interface Poll {
  readonly activity: string;
  readonly call: Call;
  readonly waitMs: number;
  readonly deadlineMs: number;
}

/** Calls an activity until it is done or the deadline has passed, and returns its last answer. */
export function* poll(
  durable: Durable,
  { activity, call, waitMs, deadlineMs }: Poll,
): Steps<Progress<unknown> | undefined> {
  for (let calls = 0; calls < CALLS_PER_HISTORY; calls++) {
    yield durable.createTimer(new Date(durable.currentUtcDateTime.getTime() + waitMs));
    call = { ...call, attempt: call.attempt + 1 };
    const progress = yield* callActivity(durable, activity, call);
    if (progress.kind === 'Done' || durable.currentUtcDateTime.getTime() >= deadlineMs) return progress;
    waitMs = progress.waitMs;
  }
  durable.continueAsNew({ activity, call, waitMs, deadlineMs });
  return undefined;
}

export function* callActivity(durable: Durable, activity: string, call: Call): Steps<Progress<unknown>> {
  try {
    return (yield durable.callActivity(activity, call)) as Progress<unknown>;
  } catch (error) {
    // Activities report their own errors, so this is the host's: a time-out or a crash.
    return { kind: 'Wait', waitMs: RETRY_MS, error: String(error) };
  }
}
