import { ROUTES } from '../../../emulator/azure/routes.js';
import type { World } from '../../../emulator/world.js';

export interface Figure {
  readonly what: string;
  readonly value: number;
  readonly max?: number;
  readonly note?: string;
}

/** Three quarters of the 1 MB that Durable Task Scheduler allows. */
const PAYLOAD_KB_MAX = 750;

const bytesOf = (value: unknown) => Buffer.byteLength(typeof value === 'string' ? value : JSON.stringify(value ?? ''));
export const kilobytes = (bytes: number) => Math.round(bytes / 100) / 10;

/** Watches a world from outside: what the app asks of Azure, and the size of all that it stores and sends. */
export class Meter {
  /** Bytes by key, as they stand. */
  readonly blobs = new Map<string, number>();
  private readonly largest = new Map<string, { bytes: number; note?: string }>();
  private readonly weighed = new WeakSet<object>();
  private counted: Record<string, number> = {};

  constructor(
    private readonly world: World,
    clusters: readonly string[],
  ) {
    const { store, broker } = world;
    spy(store, 'overwrite', (key, text) => {
      this.blobs.set(key, bytesOf(text));
      if (key.endsWith('/ledger.json')) this.weighLedger(text);
      else this.weigh('other blob', text, key);
    });
    spy(store, 'delete', (key) => this.blobs.delete(key));
    spy(broker, 'enqueue', (_, { text }) => this.weigh('queue message', text));
    for (const name of clusters) {
      world.cluster(name).kubernetes.onChange(({ object }) => {
        if (object.kind === 'Node') this.weigh("Node's annotations", object.metadata.annotations);
        if (object.kind === 'Event' || object.kind === 'NodePool') this.weigh(object.kind, object);
      });
    }
  }

  /** Requests since the last call, by the bucket that they draw on. */
  requests(phase: string): Figure[] {
    const { requests } = this.world.azure;
    const since = (name: string) => (requests[name] ?? 0) - (this.counted[name] ?? 0);
    const buckets = new Map<string, string[]>();
    for (const [name, { limit = 'Resource Manager only' }] of Object.entries(ROUTES)) {
      if (since(name) > 0) buckets.set(limit, [...(buckets.get(limit) ?? []), name]);
    }
    const figures = [...buckets].map(([bucket, names]) => ({
      what: `${phase}: requests, ${bucket}`,
      value: names.reduce((sum, name) => sum + since(name), 0),
      note: names.length > 1 ? names.map((name) => `${name} ${since(name)}`).join(', ') : undefined,
    }));
    const throttled = since('throttled');
    this.counted = { ...requests };
    return [...figures, { what: `${phase}: answered 429`, value: throttled, max: 0 }];
  }

  /** The task hub keeps an ended instance for three days, so a look each day sees every one. */
  weighHistories(): void {
    for (const { name, history, status } of this.world.host.instances()) {
      if (this.weighed.has(history)) continue;
      if (status !== 'Running') this.weighed.add(history);
      this.weigh('history', history, name);
      for (const event of history) this.weigh('input or output', event.Input ?? event.Result, event.Name ?? name);
    }
  }

  payloads(): Figure[] {
    this.weighHistories();
    return [...this.largest].map(([kind, { bytes, note }]) => ({
      what: `Largest ${kind}, kB`,
      value: kilobytes(bytes),
      max: PAYLOAD_KB_MAX,
      note,
    }));
  }

  failures(): Figure {
    const failed = this.world.logs.filter(({ level }) => level === 'error');
    return { what: 'Failed workflows and invocations', value: failed.length, max: 0, note: failed[0]?.message };
  }

  private weighLedger(text: string): void {
    if (bytesOf(text) <= (this.largest.get('ledger')?.bytes ?? 0)) return;
    const parts = Object.entries(JSON.parse(text)).filter(([, part]) => bytesOf(part) > text.length / 20);
    const described = parts.map(([name, part]) => `${Object.keys(part).length} ${name} ${kilobytes(bytesOf(part))}`);
    this.weigh('ledger', text, described.join(', '));
  }

  private weigh(kind: string, value: unknown, note?: string): void {
    const bytes = bytesOf(value);
    if (bytes > (this.largest.get(kind)?.bytes ?? 0)) this.largest.set(kind, { bytes, note });
  }
}

export function spy(target: object, method: string, listener: (...args) => unknown): void {
  const original = target[method];
  target[method] = (...args) => {
    listener(...args);
    return original.apply(target, args);
  };
}
