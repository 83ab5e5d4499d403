import { app, type InvocationContext } from '@azure/functions';
import { z } from 'zod';
import { AKS_EVENTS } from './events/aks-events.js';
import { type Handler, UnusableEvent } from './events/handler.js';
import { JOINER_EVENTS } from './events/joiner-events.js';
import { VM_EVENTS } from './events/vm-events.js';
import type { Service } from './service.js';

const HANDLERS = new Map<string, Handler>(Object.entries({ ...JOINER_EVENTS, ...VM_EVENTS, ...AKS_EVENTS }));

const common = { subject: z.string().default(''), data: z.unknown().optional() };
/** The Event Grid schema and CloudEvents differ in what they call the type, the time and the source. */
const envelope = z.union([
  z
    .object({ ...common, eventType: z.string(), eventTime: z.string().optional(), topic: z.string().nullish() })
    .transform(({ eventType, eventTime, topic, ...event }) => ({
      ...event,
      type: eventType,
      time: eventTime,
      source: topic ?? undefined,
    })),
  z.object({ ...common, type: z.string(), time: z.string().optional(), source: z.string().optional() }),
]);

export function registerEvents(service: Service): void {
  app.eventGrid('events', {
    handler: (event, invocation) =>
      dispatch(service, event, invocation).catch(async (error: unknown) => {
        if (!(error instanceof UnusableEvent)) throw error;
        invocation.warn(`An event could not be used: ${error.message}`);
        // Event Grid drops what it cannot deliver by default. The queue keeps it as a dead letter.
        await service.ports.queue.sendMessages({ body: { unusableEvent: event, cause: error.message } });
      }),
  });
}

async function dispatch(service: Service, body: unknown, invocation: InvocationContext): Promise<void> {
  const { data: event } = envelope.safeParse(body);
  if (!event) throw new UnusableEvent('it is neither an Event Grid event nor a CloudEvent');
  const { type, subject, source, time, data } = event;
  const handle = HANDLERS.get(type);
  if (!handle)
    return invocation[type.startsWith('Joiner.') ? 'warn' : 'info'](`Ignored an event of type ${JSON.stringify(type)}`);
  const nowMs = service.ports.clock.nowMs();
  await handle(
    { type, subject, source, data, atMs: Math.min(Date.parse(time ?? '') || nowMs, nowMs) },
    service,
    invocation,
  );
}
