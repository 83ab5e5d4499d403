import { SECOND_MS } from '../shared/model/time.js';
import type { KubeObject, Source } from './source.js';
import type { Status } from './status.js';
import { backOff, type Timing } from './timing.js';

/** Turns each version of an object into the little that is worth remembering, and reacts to what changed. */
export interface Observer<Memory> {
  seen(object: KubeObject, before: Memory | undefined): Memory | undefined;
  gone?(before: Memory): void;
}

/** The statuses for a resourceVersion that is older than the server's history, or newer than it after a restore. */
const LIST_AGAIN = [410, 504];

/** Lists once and then watches, resuming where the last watch ended. Unlike an informer it keeps no objects. */
export class Follower<Memory> {
  private readonly memories = new Map<string, Memory>();
  private resourceVersion: string | undefined;

  constructor(
    private readonly source: Source,
    private readonly observer: Observer<Memory>,
    private readonly status: Status,
    private readonly timing: Timing,
  ) {}

  async run(stop: AbortSignal): Promise<void> {
    for (let failures = 0; !stop.aborted; ) {
      const startedAtMs = performance.now();
      await this.follow(stop).catch((error: unknown) => this.recover(error, stop));
      // A server that ends every watch at once must not be asked in a tight loop either.
      const lasted = performance.now() - startedAtMs >= (this.timing.watchSeconds * SECOND_MS) / 2;
      if (lasted) failures = 0;
      else await backOff(this.timing.retry, failures++, stop);
    }
  }

  private async follow(stop: AbortSignal): Promise<void> {
    this.resourceVersion ??= await this.list(stop);
    await this.watch(this.resourceVersion, stop);
    this.status.succeeded();
  }

  private recover(error: unknown, stop: AbortSignal): void {
    if (LIST_AGAIN.includes((error as { statusCode?: number }).statusCode ?? 0)) this.resourceVersion = undefined;
    if (!stop.aborted) this.status.failed(error);
  }

  private async list(stop: AbortSignal): Promise<string> {
    const missing = new Set(this.memories.keys());
    const resourceVersion = await this.source.list((object) => {
      missing.delete(object.metadata.uid);
      this.see(object);
    }, stop);
    for (const uid of missing) this.forget(uid);
    this.status.succeeded();
    return resourceVersion;
  }

  private async watch(resourceVersion: string, stop: AbortSignal): Promise<void> {
    stop.throwIfAborted();
    const { watchSeconds, watchGraceMs } = this.timing;
    const ending = new AbortController();
    const end = (): void => ending.abort(new Error('the server fell silent'));
    const timer = setTimeout(end, watchSeconds * SECOND_MS + watchGraceMs);
    stop.addEventListener('abort', end);
    try {
      const request = { resourceVersion, timeoutSeconds: watchSeconds, signal: ending.signal };
      await this.source.watch(request, (type, object) => this.apply(type, object));
    } finally {
      clearTimeout(timer);
      stop.removeEventListener('abort', end);
      end();
    }
  }

  private apply(type: string, object: KubeObject): void {
    if (type === 'DELETED') this.forget(object.metadata.uid);
    else if (type !== 'BOOKMARK') this.see(object);
    this.resourceVersion = object.metadata.resourceVersion;
    this.status.succeeded();
  }

  private see(object: KubeObject): void {
    const { uid } = object.metadata;
    const memory = this.observer.seen(object, this.memories.get(uid));
    if (memory === undefined) this.memories.delete(uid);
    else this.memories.set(uid, memory);
  }

  private forget(uid: string): void {
    const before = this.memories.get(uid);
    this.memories.delete(uid);
    if (before !== undefined) this.observer.gone?.(before);
  }
}
