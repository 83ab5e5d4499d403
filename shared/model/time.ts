export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** As Azure's price pages count them. */
export const HOURS_A_MONTH = 730;

/** For a pod or a Node. */
export function hasBeenReadyFor(
  { ready, readyChangedAtMs = 0 }: { readonly ready: boolean; readonly readyChangedAtMs?: number },
  durationMs: number,
  nowMs: number,
): boolean {
  return ready && nowMs - readyChangedAtMs >= durationMs;
}
