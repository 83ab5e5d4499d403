import { app } from '@azure/functions';
import * as df from 'durable-functions';
import { HOUR_MS } from '../shared/model/time.js';
import type { Settings } from '../shared/settings.js';
import { enqueue, IMAGE_WATCH, SHORT_WORKFLOW_TYPES, type WorkMessage } from '../shared/work.js';
import type { Service } from './service.js';

const HISTORY_KEPT_MS = 72 * HOUR_MS;
/** A run is billed for a second at least, and a quiet tick takes far less, so clusters share one. */
const CLUSTERS_PER_TICK = 16;

export function registerTimers(service: Service, settings: Settings): void {
  for (const type of [...SHORT_WORKFLOW_TYPES, IMAGE_WATCH] as const) {
    const schedule = settings.schedules[type];
    if (schedule) registerTimer(service, type, schedule);
  }
  // Durable's Azure Storage backend never purges by itself.
  app.timer('purgeTimer', {
    schedule: '0 17 * * * *',
    extraInputs: [df.input.durableClient()],
    handler: async (_, invocation) => {
      const { Completed, Failed, Terminated } = df.OrchestrationRuntimeStatus;
      await df.getClient(invocation).purgeInstanceHistoryBy({
        createdTimeFrom: new Date(0),
        createdTimeTo: new Date(service.ports.clock.nowMs() - HISTORY_KEPT_MS),
        runtimeStatus: [Completed, Failed, Terminated],
      });
    },
  });
}

/** Ticks go through the queue, so that a slow one does not hold back the next. */
function registerTimer({ ports, clusters }: Service, type: WorkMessage['type'], schedule: string): void {
  app.timer(`${type}Timer`, {
    schedule,
    handler: async () => {
      const tickAtMs = ports.clock.nowMs();
      const names = clusters.map(({ settings }) => settings.name);
      const messages = names.flatMap((cluster, at) =>
        at % CLUSTERS_PER_TICK === 0 ? [{ cluster, others: names.slice(at + 1, at + CLUSTERS_PER_TICK) }] : [],
      );
      await Promise.all(messages.map((message) => enqueue(ports, { ...message, type, tickAtMs })));
    },
  });
}
