import type { Clock } from './ports.js';

/** Shares one load among callers until it is `ageMaxMs` old. A failure is not kept. */
export function cached<Value>(clock: Clock, ageMaxMs: number, load: () => Promise<Value>): () => Promise<Value> {
  let entry: { readonly value: Promise<Value>; readonly atMs: number } | undefined;
  return () => {
    if (!entry || clock.nowMs() - entry.atMs >= ageMaxMs) {
      const value = load().catch((error: unknown) => {
        entry = undefined;
        throw error;
      });
      entry = { value, atMs: clock.nowMs() };
    }
    return entry.value;
  };
}

/** Answers with the last good value when a later load fails. */
export function orLastGood<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let last: Value | undefined;
  return async () => {
    const value = await load().catch((error: unknown) => {
      if (last === undefined) throw error;
      return last;
    });
    last = value;
    return value;
  };
}

/** Rate-limits `load`: each starts after its call, at least `gapMsAfter` after the last. Waiting callers share one. */
export function spaced<Value>(
  clock: Clock,
  load: () => Promise<Value>,
  gapMsAfter: (value: Value) => number,
): () => Promise<Value> {
  let nextAtMs = -Infinity;
  let waiting: Promise<Value> | undefined;
  const start = async (): Promise<Value> => {
    waiting = undefined;
    const value = await load();
    nextAtMs = clock.nowMs() + gapMsAfter(value);
    return value;
  };
  return () => {
    if (clock.nowMs() < nextAtMs) waiting ??= clock.sleep(nextAtMs - clock.nowMs()).then(start);
    return waiting ?? start();
  };
}
