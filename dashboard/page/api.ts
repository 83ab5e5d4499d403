const TIMEOUT_MS = 60_000;
const KEY_ITEM = 'joiner-key';

export class KeyRefused extends Error {}

/** `path` is the segments under /api. */
export async function get<View>(
  path: string[],
  signal: AbortSignal,
  query: Record<string, string> = {},
): Promise<View> {
  const key = storedKey();
  // No header can carry anything else.
  if (!/^[ -~]+$/.test(key)) throw new KeyRefused('That is not a key.');
  const url = new URL(`/api/${path.map(encodeURIComponent).join('/')}`, location.origin);
  url.search = String(new URLSearchParams(query));
  const response = await fetch(url, {
    headers: { 'x-functions-key': key },
    cache: 'no-store',
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  if (response.ok) return response.json();
  const isProblem = response.headers.get('content-type')?.includes('problem+json');
  const detail: string = isProblem ? (await response.json()).detail : `The app answered ${response.status}.`;
  throw response.status === 401 ? new KeyRefused(`The key was refused. ${detail}`) : new Error(detail);
}

export function describeFailure(error: unknown): string {
  if (error instanceof TypeError) return `The app cannot be reached (${error.message}).`;
  return error instanceof Error ? error.message : String(error);
}

/** Moves the key out of the address's fragment, which no server sees, so that a copied link holds no key. */
export function takeKeyFromAddress(): void {
  // A plus sign is part of a base64 key, not a space.
  const key = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('key');
  if (key === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  storeKey(key);
}

export function storeKey(key: string): void {
  sessionStorage.setItem(KEY_ITEM, key.trim());
}

export function storedKey(): string {
  return sessionStorage.getItem(KEY_ITEM) ?? '';
}

export function forgetKey(): void {
  sessionStorage.removeItem(KEY_ITEM);
}

export type Pace = 'busy' | 'quiet' | 'failed';

const BUSY_MS = 5000;
const QUIET_MS = 15_000;
const BACKOFF_MAX_MS = 120_000;
/** A cluster that is slow to read is read less often. */
const PAUSE_PER_READ_TIME = 5;

/** Polls one round at a time, and none while the tab is hidden. */
export async function poll(round: () => Promise<Pace>, signal: AbortSignal): Promise<void> {
  let failures = 0;
  while (!signal.aborted) {
    const startMs = performance.now();
    const pace = await round();
    failures = pace === 'failed' ? failures + 1 : 0;
    const backoffMs = pace === 'busy' ? BUSY_MS : QUIET_MS * 2 ** Math.max(0, failures - 1);
    const workMs = performance.now() - startMs;
    await new Promise((resolve) =>
      setTimeout(resolve, Math.min(BACKOFF_MAX_MS, Math.max(backoffMs, workMs * PAUSE_PER_READ_TIME))),
    );
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
    }
  }
}
