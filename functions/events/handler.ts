import type { InvocationContext } from '@azure/functions';
import type { z } from 'zod';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Service } from '../service.js';

/** An event in either of Event Grid's schemas. */
export interface Event<Data = unknown> {
  readonly type: string;
  readonly subject: string;
  /** For an event of Azure's, the resource that raised it. */
  readonly source?: string;
  readonly atMs: number;
  readonly data: Data;
}

export type Handler<Data = unknown> = (
  event: Event<Data>,
  service: Service,
  invocation: InvocationContext,
) => Promise<unknown>;

/** An event that redelivery would not make usable. */
export class UnusableEvent extends Error {}

export function withData<Data>(schema: z.ZodType<Data>, handle: Handler<Data>): Handler {
  return (event, service, invocation) => {
    const result = schema.safeParse(event.data);
    if (result.success) return handle({ ...event, data: result.data }, service, invocation);
    const faults = result.error.issues.map(({ path, message }) => `${['data', ...path].join('.')}: ${message}`);
    throw new UnusableEvent(faults.join('; '));
  };
}

/** For Joiner's own events, whose subject is a cluster's name. */
export function inCluster<Data>(handle: (context: ClusterContext, event: Event<Data>) => Promise<void>): Handler<Data> {
  return (event, service, invocation) => {
    const context = service.cluster(event.subject, invocation);
    if (!context) throw new UnusableEvent(`JOINER_CLUSTERS has no cluster named ${JSON.stringify(event.subject)}`);
    return handle(context, event);
  };
}
