import { app } from '@azure/functions';
import * as df from 'durable-functions';
import type { EmulatorClock } from '../../../emulator/clock.js';
import type { Services } from '../../../emulator/world/services.js';

/** Longer than the five minutes for which a killed engine's messages stay hidden. */
const PATIENCE_MS = 8 * 60_000;

/** Durable timers run in real time on the real engine, so Azure is made quick. */
export const QUICK_AZURE = {
  bootMs: [3000, 5000],
  newPoolMs: 0,
  operationMs: 2000,
  relabelMs: 1000,
  countLagMs: 2000,
  clusterOperationMs: 5000,
} as const;

/** What differs between the two engines. */
export interface Surroundings {
  readonly world: Services & { readonly clock: EmulatorClock };
  readonly key: string;
  /** Lets time pass. */
  wait(durationMs: number): Promise<void>;
  /** Kills the engine once `isDue`, before it hears how the running function ended, and starts it again. */
  crashWhen(isDue: () => boolean): Promise<void>;
  beforeCrash?(): Promise<void>;
}

export type Rig = ReturnType<typeof rigOf>;

export function rigOf(surroundings: Surroundings, client: df.DurableClient) {
  const { world, wait, key } = surroundings;
  return {
    ...surroundings,
    client,
    /** Gives what `look` gives, once that is truthy. */
    async until(look: () => unknown, everyMs = 500) {
      const endMs = world.clock.nowMs() + PATIENCE_MS;
      for (; world.clock.nowMs() < endMs; await wait(everyMs)) {
        const found = await look();
        if (found) return found;
      }
      throw new Error(`Not met within ${PATIENCE_MS / 60_000} minutes: ${look}`);
    },
    async http(method: string, path: string, body?: object) {
      const reply = await world.host.handle({
        method,
        url: new URL(path, 'https://joiner.test'),
        headers: { 'x-functions-key': key, 'content-type': 'application/json' },
        body: JSON.stringify(body) ?? '',
      });
      return { status: reply.status, body: JSON.parse(reply.body) };
    },
    async publish(subject: string, eventType: string, data = {}) {
      const eventTime = new Date(world.clock.nowMs()).toISOString();
      const { status, body } = await world.topic.handle({
        method: 'POST',
        url: new URL('https://topic.test/api/events'),
        headers: { 'aeg-sas-key': key, 'content-type': 'application/json' },
        body: JSON.stringify([{ id: crypto.randomUUID(), subject, eventType, eventTime, dataVersion: '1', data }]),
      });
      if (status !== 200) throw new Error(`The topic refused the event: ${body}`);
    },
  };
}

/** Registers a function that hands over its Durable client. Call the result once the host runs. */
export function registerClientLender(): (world: Services) => Promise<df.DurableClient> {
  let client: df.DurableClient;
  app.timer('lendClient', {
    schedule: '0 0 0 1 1 *',
    extraInputs: [df.input.durableClient()],
    handler: (_, invocation) => {
      client = df.getClient(invocation);
    },
  });
  return ({ host }) => host.runTimer('lendClient').then(() => client);
}
