import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startServices } from '../../../emulator/world/socket-services.js';
import { Teardown } from '../../../emulator/world/teardown.js';
import type { WorldOptions } from '../../../emulator/world.js';
import { openRealEngine, type RealEngine } from './real-engine.js';
import { QUICK_AZURE, registerClientLender, rigOf } from './rig.js';

const KEY = 'key';

/** The built app on the real engine, with whatever `registerMore` adds. There can be one in a process. */
export function startRealRig(options: WorldOptions, registerMore: () => void) {
  return Teardown.guard(async (teardown) => {
    const { TEST_CERTIFICATE, DURABLE_LOG } = process.env;
    if (!TEST_CERTIFICATE) throw new Error('Run this through `npm run test:durable` or `npm run bench:durable`.');
    const log = ({ level, functionName, message }) => {
      if (DURABLE_LOG || level === 'error')
        process.stderr.write(`${new Date().toISOString()} ${functionName}: ${message}\n`);
    };
    const certificate = JSON.parse(TEST_CERTIFICATE);
    const world = await startServices({ behaviour: QUICK_AZURE, ...options, key: KEY, certificate, log });
    teardown.add(world.stop);
    // An inherited connection string would send the app's metrics to Azure.
    Object.assign(process.env, world.settings, { APPLICATIONINSIGHTS_CONNECTION_STRING: '' });
    let borrowClient: ReturnType<typeof registerClientLender>;
    await world.host.load(() => {
      createRequire(import.meta.url)(resolve('dist/app'));
      borrowClient = registerClientLender();
      registerMore();
    });
    let engine: RealEngine;
    await world.host.start(async (app) => {
      engine = await openRealEngine(app, log);
      return engine;
    });
    const surroundings = { world, key: KEY, wait: sleep, crashWhen: engine.crashWhen };
    return { ...rigOf(surroundings, await borrowClient(world)), engine, stop: teardown.run };
  });
}
