import { app } from '@azure/functions';
import * as df from 'durable-functions';
import { type EmulatorClock, VirtualClock } from '../../../emulator/clock.js';
import { FunctionsHost } from '../../../emulator/host/host.js';
import { ServiceBusBroker } from '../../../emulator/messaging/service-bus.js';

export const KEY = 'test-key';
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** Alternates low and high, so that both sides of a coin toss come up. */
function stepper() {
  let step = 0;
  return () => (++step * 0.618) % 1;
}

/** So that a test of the protocol can read exact times off the clock. */
const PUNCTUAL = { hopMs: () => 1, polledMs: () => 1, timerMs: (dueInMs: number) => dueInMs };

export function request(method: string, path: string, { headers = {}, body = '' } = {}) {
  return { method, url: new URL(path, 'http://127.0.0.1'), headers: headers as Record<string, string>, body };
}

export function newHost(clock: EmulatorClock, settings = {}) {
  const broker = new ServiceBusBroker(clock, ['work']);
  const logs: { level: string; functionName: string; message: string }[] = [];
  const host = new FunctionsHost({
    clock,
    random: stepper(),
    key: KEY,
    settings,
    broker,
    log: (e) => logs.push(e),
    delays: PUNCTUAL,
  });
  return { broker, logs, host };
}

/** Starts a host on a virtual clock, with a real DurableClient borrowed from one of its functions. */
export async function startRig(register: (clock: VirtualClock) => unknown, settings = {}) {
  const clock = new VirtualClock();
  const { broker, logs, host } = newHost(clock, settings);
  let client: df.DurableClient;
  const withLender = (registerApp: typeof register) => () => {
    app.get('lend', {
      extraInputs: [df.input.durableClient()],
      handler: (_request, context) => {
        client = df.getClient(context);
        return {};
      },
    });
    return registerApp(clock);
  };
  await host.load(withLender(register));
  await host.start();
  await host.handle(request('GET', '/api/lend'));
  return {
    clock,
    broker,
    logs,
    host,
    get client() {
      return client;
    },
    instance: (id = 'main') => host.instances().find((instance) => instance.id === id)!,
    async run(durationMs = SECOND, input?: unknown) {
      await client.startNew('main', { instanceId: 'main', input });
      await clock.advance(durationMs);
    },
    async crash(registerApp = register) {
      await host.restart(withLender(registerApp));
      await host.handle(request('GET', '/api/lend'));
    },
  };
}
