import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { EventGridPublisherClient, SendEventGridEventInput } from '@azure/eventgrid';
import { abridged } from '../shared/model/text.js';
import { MINUTE_MS } from '../shared/model/time.js';
import { Coalescer } from './coalescer.js';
import type { News } from './observers.js';
import type { Log, Status } from './status.js';
import { backOff, type Timing } from './timing.js';

export type Topic = Pick<EventGridPublisherClient<'EventGrid'>, 'send'>;

type Event = SendEventGridEventInput<{ readonly node?: string }>;

interface Notice {
  readonly node: string;
  readonly event: Event;
  readonly expiresAtMs: number;
}

/** Far below Event Grid's 1 MB a request, even with the longest names. */
const BATCH_EVENTS_MAX = 500;
/** How long a notice is retried, however far off its deadline is, so that an outage cannot pile notices up. */
const NOTICE_RETRY_MS_MAX = 2 * MINUTE_MS;
const NOTICE_RETRY_GAP_MS_MAX = 1000;

/** Wake-ups are coalesced and retried until they get through. Notices share no queue with them, and expire. */
export class Publisher implements News {
  private readonly closing = new AbortController();
  private readonly scale: Coalescer<void>;
  private readonly nodes: Coalescer<string>;
  private readonly notices: Notice[] = [];
  private readonly deliveries = new Set<Promise<void>>();

  constructor(
    private readonly topic: Topic,
    private readonly cluster: string,
    private readonly status: Status,
    private readonly log: Log,
    private readonly timing: Timing,
  ) {
    setMaxListeners(0, this.closing.signal);
    this.scale = new Coalescer(() => this.wake(this.event('Joiner.Scale.Requested', {})), timing);
    this.nodes = new Coalescer((node) => this.wake(this.event('Joiner.Node.Changed', { node })), timing);
  }

  podUnschedulable(): void {
    this.scale.offer();
  }

  nodeChanged(node: string): void {
    this.nodes.offer(node);
  }

  evictionNoticed(node: string, deadlineMs: number): void {
    const event = this.event('Joiner.Spot.EvictionNoticed', { node, notBefore: new Date(deadlineMs).toISOString() });
    const expiresAtMs = Math.min(deadlineMs, Date.now() + NOTICE_RETRY_MS_MAX);
    this.notices.push({ node, event, expiresAtMs });
    // The notices of one read from the socket travel together.
    const delivery = setImmediate().then(() => this.deliver(this.notices.splice(0, BATCH_EVENTS_MAX)));
    this.deliveries.add(delivery);
    void delivery.finally(() => this.deliveries.delete(delivery));
  }

  /** Gives whatever waits one last try. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([...this.deliveries, this.scale.flush(), this.nodes.flush()]);
    // A notice that ran out meanwhile has left a wake-up.
    await this.nodes.flush();
  }

  private async wake(event: Event): Promise<void> {
    const { signal } = this.closing;
    for (let failures = 0; !(await this.send([event])) && !signal.aborted; failures++) {
      await backOff(this.timing.retry, failures, signal);
    }
  }

  private async deliver(notices: readonly Notice[]): Promise<void> {
    const { signal } = this.closing;
    const retry = { ...this.timing.retry, maxMs: NOTICE_RETRY_GAP_MS_MAX };
    for (let failures = 0, live = this.unexpired(notices); live.length > 0; live = this.unexpired(live)) {
      if ((await this.send(live.map(({ event }) => event))) || signal.aborted) return;
      await backOff(retry, failures++, signal);
    }
  }

  /** Drops expired notices. It is too late to drain their nodes, so a wake-up lets housekeeping replace them. */
  private unexpired(notices: readonly Notice[]): Notice[] {
    const nowMs = Date.now();
    for (const { node } of notices.filter(({ expiresAtMs }) => expiresAtMs <= nowMs)) {
      this.log('warning', `The eviction notice of ${node} ran out before it could be published`);
      this.nodeChanged(node);
    }
    return notices.filter(({ expiresAtMs }) => expiresAtMs > nowMs);
  }

  private async send(events: Event[]): Promise<boolean> {
    try {
      await this.topic.send(events, { abortSignal: AbortSignal.timeout(this.timing.publishTimeoutMs) });
    } catch (error) {
      this.status.failed(causeOf(error));
      return false;
    }
    this.status.succeeded();
    const nodes = events.flatMap(({ data }) => data.node ?? []);
    this.log('info', `Published ${events[0]?.eventType}${nodes.length > 0 ? ` for ${abridged(nodes, 10)}` : ''}`);
    return true;
  }

  /** A retry keeps the id and the time. */
  private event(eventType: string, data: Record<string, string>): Event {
    return { id: randomUUID(), eventType, subject: this.cluster, eventTime: new Date(), dataVersion: '1', data };
  }
}

/** Describes a failure. Never log the error itself, which carries the request and so the key. */
function causeOf(error: unknown): string {
  const { name, message, statusCode } = error as Error & { statusCode?: number };
  if (name === 'AbortError') return 'no answer in time';
  return statusCode ? `Event Grid answered ${statusCode}: ${message}` : message;
}
