export type Pace = 'busy' | 'quiet' | 'failed';

const BUSY_MS = 5000;
const QUIET_MS = 15_000;
const BACKOFF_MAX_MS = 120_000;
/** A cluster that is slow to read is read less often. */
const REST_PER_WORK = 5;

/** One round at a time, and none while the tab is hidden. */
export async function poll(round: () => Promise<Pace>, signal: AbortSignal): Promise<void> {
  let failures = 0;
  while (!signal.aborted) {
    const startMs = performance.now();
    const pace = await round();
    failures = pace === 'failed' ? failures + 1 : 0;
    const backoffMs = pace === 'busy' ? BUSY_MS : QUIET_MS * 2 ** Math.max(0, failures - 1);
    const workMs = performance.now() - startMs;
    await new Promise((resolve) =>
      setTimeout(resolve, Math.min(BACKOFF_MAX_MS, Math.max(backoffMs, workMs * REST_PER_WORK))),
    );
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
    }
  }
}
