import { app } from '@azure/functions';
import type { Metrics } from '../shared/metrics.js';
import { messageOf } from '../shared/model/errors.js';
import type { Ports } from '../shared/ports.js';
import { type Environment, parseSettings } from '../shared/settings.js';
import { networkTransport } from '../shared/transport.js';
import { registerApp } from './app.js';
import { connectToAzure } from './connections.js';
import { jsonLog } from './service.js';

const settings = parseSettings(process.env);
const azure = { transport: networkTransport(), ...connectToAzure(process.env) };

registerApp(settings, {
  ...azure,
  clock: {
    nowMs: Date.now,
    sleep: (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs)),
  },
  random: Math.random,
  metrics: openMetrics(process.env, azure),
  logFormat: jsonLog,
});

/** Loads the metrics exporter in the background, so that it cannot slow or fail start-up. */
function openMetrics(environment: Environment, ports: Pick<Ports, 'credential' | 'transport'>): Metrics | undefined {
  const connectionString = environment.APPLICATIONINSIGHTS_CONNECTION_STRING?.trim();
  if (!connectionString) return undefined;
  const opened = import('../shared/telemetry/application-insights.js')
    .then(({ exportMetrics }) => exportMetrics(connectionString, ports))
    .catch((error: unknown) => {
      console.error(`APPLICATIONINSIGHTS_CONNECTION_STRING: no metrics are sent: ${messageOf(error)}`);
      return undefined;
    });
  app.hook.appTerminate(async () => (await opened)?.close());
  return { record: (...measurement) => void opened.then((metrics) => metrics?.record(...measurement)) };
}
