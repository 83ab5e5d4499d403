import { AzureMonitorMetricExporter } from '@azure/monitor-opentelemetry-exporter';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { METRICS, type Metrics } from '../metrics.js';
import { MINUTE_MS } from '../model/time.js';
import type { Ports } from '../ports.js';

export interface ExportedMetrics extends Metrics {
  /** Sends what has not been sent yet. */
  close(): Promise<void>;
}

/** Sends OpenTelemetry metrics once a minute, signed in with the credential. */
export function exportMetrics(
  connectionString: string,
  { credential, transport }: Pick<Ports, 'credential' | 'transport'>,
): ExportedMetrics {
  // The exporter has no option for this. Left on, it reports on itself to an endpoint of Microsoft's.
  process.env.APPLICATION_INSIGHTS_NO_STATSBEAT = 'true';
  const exporter = new AzureMonitorMetricExporter({
    connectionString,
    credential,
    httpClient: transport,
    // An instance's disk goes with the instance.
    disableOfflineStorage: true,
  });
  const provider = new MeterProvider({
    resource: resourceFromAttributes({ 'service.name': 'joiner' }),
    readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: MINUTE_MS })],
  });
  const meter = provider.getMeter('joiner');
  return {
    record(name, value, attributes): void {
      const { kind, description } = METRICS[name];
      // The meter keeps one store for each name, however often it is asked.
      if (kind === 'counter') meter.createCounter(name, { description }).add(value, attributes);
      else meter.createGauge(name, { description }).record(value, attributes);
    },
    close: () => provider.shutdown(),
  };
}
