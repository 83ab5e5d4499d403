import pLimit from 'p-limit';
import { openTopic } from '../shared/azure/topic.js';
import type { Ports } from '../shared/ports.js';
import { WORK_QUEUE } from '../shared/work.js';
import { VirtualClock } from './clock.js';
import type { Log } from './host/worker.js';
import type { Handler, HttpResponse } from './http.js';
import { MemoryStore } from './memory-store.js';
import { inProcessTransport } from './transport.js';
import type { RunningApp } from './world/run-app.js';
import { runApp } from './world/run-app.js';
import { DEFAULT_CLUSTER, type Services, type WorldOptions, wireServices } from './world/services.js';

export type { WorldOptions } from './world/services.js';

const KEY = 'in-process-key';
const TOPIC_URL = 'https://topic.test/api/events';
const STEP_MS = 1000;
/** Azure's front end cuts a reply off after this long. */
const HTTP_TIMEOUT_MS = 230_000;

export interface Reply extends Omit<HttpResponse, 'body'> {
  /** Parsed, when it is JSON. */
  readonly body: unknown;
}

/** The app and every emulator on a virtual clock, with no sockets. Time moves only inside `run`, `runUntil` and `http`. */
export interface World extends Services {
  readonly clock: VirtualClock;
  readonly store: MemoryStore;
  readonly logs: readonly (Parameters<Log>[0] & { readonly atMs: number })[];
  /** Fills in what an Event Grid event lacks. One with `specversion` goes as the CloudEvent that it is. */
  publish(event: object): Promise<void>;
  /** Calls the app with its key, unless `headers` replaces it. A string body is sent as it is. */
  http(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Reply>;
  run(durationMs: number): Promise<void>;
  /** Looks once a virtual second, and throws when the time is up. */
  runUntil(predicate: () => unknown, maxMs: number): Promise<void>;
  readonly restartHost: RunningApp['restart'];
}

export async function createWorld({ metrics, ...options }: WorldOptions & Pick<Ports, 'metrics'> = {}): Promise<World> {
  const clock = new VirtualClock();
  const hosts = new Map<string, Handler>();
  const logs: World['logs'][number][] = [];
  const services = await wireServices(options, {
    clock,
    key: KEY,
    identitySecret: KEY,
    certificateAuthority: 'No TLS is spoken in process.',
    log: (entry) => logs.push({ ...entry, atMs: clock.nowMs() }),
    async expose(name, handler) {
      const url = new URL(`https://${name}.test`);
      hosts.set(url.host, handler);
      return url.origin;
    },
    connections: async () => ({ JOINER_STORAGE: 'https://storage.test', JOINER_SERVICE_BUS: 'servicebus.test' }),
  });
  const store = new MemoryStore();
  const transport = inProcessTransport(clock, hosts);
  hosts.set(new URL(TOPIC_URL).host, services.topic.handle);
  const topic = openTopic(TOPIC_URL, { key: KEY }, { httpClient: transport });
  const queue = services.broker.sender(WORK_QUEUE);
  const app = await runApp(services, { clock, transport, store, topic, queue, metrics });
  const time = timeControls(clock);
  return {
    ...services,
    ...time,
    clock,
    store,
    logs,
    restartHost: app.restart,
    publish: publisher(services.topic.handle, clock),
    http: caller(services.host.handle, time.runUntil),
  };
}

function timeControls(clock: VirtualClock): Pick<World, 'run' | 'runUntil'> {
  // Two callers that moved the clock at once could turn it back.
  const inTurn = pLimit(1);
  return {
    run: (durationMs) => inTurn(() => clock.advance(durationMs)),
    runUntil: (predicate, maxMs) =>
      inTurn(async () => {
        const endMs = clock.nowMs() + maxMs;
        await clock.advance(0);
        while (!(await predicate())) {
          if (clock.nowMs() >= endMs) throw new Error(`Not met within ${maxMs / 1000} virtual seconds: ${predicate}`);
          await clock.advance(Math.min(STEP_MS, endMs - clock.nowMs()));
        }
      }),
  };
}

function publisher(topic: Handler, clock: VirtualClock): World['publish'] {
  let published = 0;
  return async (event) => {
    const cloudEvent = 'specversion' in event;
    const eventTime = new Date(clock.nowMs()).toISOString();
    const defaults = { id: `event-${++published}`, subject: DEFAULT_CLUSTER, eventTime, dataVersion: '1', data: {} };
    const { status, body } = await topic({
      method: 'POST',
      url: new URL(TOPIC_URL),
      headers: { 'aeg-sas-key': KEY, 'content-type': `application/${cloudEvent ? 'cloudevents-batch+json' : 'json'}` },
      body: JSON.stringify([cloudEvent ? event : { ...defaults, ...event }]),
    });
    if (status !== 200) throw new Error(`The topic refused the event: ${body}`);
  };
}

function caller(host: Handler, runUntil: World['runUntil']): World['http'] {
  return async (method, path, body = '', headers = {}) => {
    let settled = false;
    const pending = host({
      method,
      url: new URL(path, 'https://joiner.test'),
      headers: { 'x-functions-key': KEY, 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    }).finally(() => {
      settled = true;
    });
    const [response] = await Promise.all([pending, runUntil(() => settled, HTTP_TIMEOUT_MS)]);
    const isJson = response.body && response.headers?.['content-type']?.includes('json');
    return { ...response, body: isJson ? JSON.parse(response.body) : response.body };
  };
}
