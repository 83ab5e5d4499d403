import { app } from '@azure/functions';
import type { Metrics } from '../shared/metrics.js';
import { messageOf } from '../shared/model/errors.js';
import type { Ports } from '../shared/ports.js';
import type { Environment } from '../shared/settings.js';

/** The exporter is loaded behind start-up, and a fault in it costs the metrics alone. */
export function openMetrics(
  environment: Environment,
  ports: Pick<Ports, 'credential' | 'transport'>,
): Metrics | undefined {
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
