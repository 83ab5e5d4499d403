import type { Clock } from './ports.js';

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
