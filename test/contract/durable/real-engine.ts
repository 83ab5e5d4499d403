import { resolve } from 'node:path';
import { startAzurite } from '../../../emulator/azurite.js';
import type { App } from '../../../emulator/host/core.js';
import type { DurableEngine } from '../../../emulator/host/durable/engine.js';
import type { Invoker, Log } from '../../../emulator/host/worker.js';
import { json } from '../../../emulator/http.js';
import { serve } from '../../../emulator/serve.js';
import { Teardown } from '../../../emulator/world/teardown.js';
import { startEngineProcess } from './engine-process.js';

export interface RealEngine extends DurableEngine {
  /** Replaces the process that runs orchestrations with one in which `storageProvider` overrides host.json's. */
  reconfigure(storageProvider: Record<string, string>): Promise<void>;
  /** Kills that process in place of answering an invocation, the first to end once `isDue`. Then starts another. */
  crashWhen(isDue: () => boolean): Promise<void>;
}

/**
 * Microsoft's Durable extension over Azurite, in two processes. Flex Consumption runs the Durable functions on
 * instances of their own, so the one that serves the app's client runs none, and cannot wake the other.
 */
export function openRealEngine(app: App, log: Log): Promise<RealEngine> {
  return Teardown.guard(async (teardown) => {
    const azurite = await startAzurite('all');
    teardown.add(azurite.stop);
    let attach: (worker: Invoker) => void;
    const attached = new Promise<Invoker>((resolve) => {
      attach = resolve;
    });
    let beforeAnswer: (() => Promise<void> | undefined) | undefined;
    const bridge = await serve(async ({ url, body }) => {
      const outcome = await (await attached).invoke(url.pathname.slice(1), { string: body });
      await beforeAnswer?.();
      if (outcome.kind === 'returned') return json(200, outcome.value ?? {});
      return { status: 500, body: outcome.kind === 'threw' ? outcome.message : 'The worker has stopped.' };
    });
    teardown.add(bridge.close);

    let overrides = {};
    const start = (role: 'client' | 'worker') =>
      startEngineProcess(
        {
          AzureWebJobsStorage: azurite.connectionString,
          FUNCTIONS_WORKER_RUNTIME: 'node',
          ENGINE_ROLE: role,
          ENGINE_HOST_JSON: resolve('dist/app/host.json'),
          ENGINE_WORKER_URL: bridge.url,
          ENGINE_ORCHESTRATORS: namesOf(app, 'orchestrationTrigger'),
          ENGINE_ACTIVITIES: namesOf(app, 'activityTrigger'),
          ...overrides,
        },
        (message) => log({ level: 'warning', functionName: `Durable ${role}`, message }),
      );
    const client = await start('client');
    teardown.add(client.kill);
    let worker = await start('worker');
    teardown.add(() => worker.kill());
    const restart = async () => {
      await worker.kill();
      worker = await start('worker');
    };
    return {
      clientBinding: client.clientBinding,
      attach,
      reconfigure(storageProvider) {
        overrides = asSettings(storageProvider);
        return restart();
      },
      async crashWhen(isDue) {
        await new Promise((resolve) => {
          beforeAnswer = () => {
            if (!isDue()) return undefined;
            const killed = worker.kill();
            resolve(killed);
            return killed;
          };
        });
        beforeAnswer = undefined;
        await restart();
      },
      close: teardown.run,
    };
  });
}

function namesOf({ functions }: App, triggerType: string): string {
  return [...functions.values()].flatMap(({ name, trigger }) => (trigger.type === triggerType ? name : [])).join();
}

function asSettings(storageProvider: object): object {
  const prefix = 'AzureFunctionsJobHost__extensions__durableTask__storageProvider__';
  return Object.fromEntries(Object.entries(storageProvider).map(([name, value]) => [prefix + name, value]));
}
