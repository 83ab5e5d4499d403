import { mkdtemp, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ServiceBusClient } from '@azure/service-bus';
import { build } from 'esbuild';
import { RealClock } from '../../../emulator/clock.js';
import { serveServiceBus } from '../../../emulator/messaging/amqp.js';
import { newHost } from './rig.js';

const APP = `
  const { app } = require('@azure/functions');
  const df = require('durable-functions');
  df.app.activity('double', { handler: (n) => n * 2 });
  df.app.orchestration('main', function* ({ df }) { return yield df.callActivity('double', df.getInput().n); });
  df.app.client.serviceBusQueue('consume', {
    queueName: 'work',
    connection: 'Bus',
    handler: (input, client) => client.startNew('main', { input }),
  });
`;

const clock = new RealClock();
const { host, broker, logs } = newHost(clock);
let folder: string;
let bus: Awaited<ReturnType<typeof serveServiceBus>>;
let client: ServiceBusClient;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'joiner-host-'));
  const outfile = join(folder, 'index.cjs');
  const stdin = { contents: APP, resolveDir: process.cwd() };
  await build({ stdin, outfile, bundle: true, platform: 'node', external: ['@azure/functions-core'] });
  await host.load(() => createRequire(import.meta.url)(outfile));
  await host.start();
  bus = await serveServiceBus(broker);
  client = new ServiceBusClient(bus.connectionString, { retryOptions: { maxRetries: 0 } });
});

afterAll(async () => {
  await client.close();
  await bus.close();
  await host.stop();
  clock.stop();
  await rm(folder, { recursive: true });
});

it('takes single, batched and scheduled messages from the real sender through a bundled app', async () => {
  const sender = client.createSender('work');
  await sender.sendMessages({ body: { n: 1 } });
  await sender.sendMessages([{ body: { n: 2 } }, { body: { n: 3 } }]);
  await sender.scheduleMessages({ body: { n: 4 } }, new Date(Date.now() + 200));
  await sender.scheduleMessages({ body: { n: 5 } }, new Date(Date.now() + 3_600_000));
  const outputs = () => host.instances().flatMap(({ output }) => output ?? []);
  while (outputs().length < 4 && logs.length === 0) await clock.sleep(20);
  expect(logs).toEqual([]);
  expect(outputs().sort()).toEqual([2, 4, 6, 8]);
});

it.each([
  ['an unknown queue', 'other', 'x', 'MessagingEntityNotFound'],
  ['an oversized message', 'work', 'x'.repeat(300_000), 'MessageSizeExceeded'],
])('tells the real sender about %s', async (_title, queue, body, code) => {
  await expect(client.createSender(queue).sendMessages({ body })).rejects.toMatchObject({ code });
});
