import type { HttpResponseInit } from '@azure/functions';
import type { DurableClient } from 'durable-functions';
import type { z } from 'zod';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Role } from './caller.js';
import { Refusal } from './problem.js';
import type { SharedReads } from './shared-reads.js';

/** A request that has been authorised and validated. */
export interface Call<Query = unknown, Body = unknown> {
  readonly params: Readonly<Record<string, string | undefined>>;
  readonly query: Query;
  readonly body: Body;
  readonly requestedBy: string;
  readonly clusters: readonly ClusterContext[];
  readonly reads: SharedReads;
  durable(): DurableClient;
}

export interface Route<Query = unknown, Body = unknown> {
  /** Of the function, and of the OpenAPI operation. */
  readonly name: string;
  readonly method: 'GET' | 'PUT' | 'POST';
  /** Under `/api`. */
  readonly path: string;
  readonly summary: string;
  /** `anyone` needs no key. A body with `dryRun: true` needs only a reader. */
  readonly role: Role | 'anyone';
  readonly query?: z.ZodObject & z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  /** By status. A string is the media type of a text. */
  readonly responses: Readonly<Record<number, z.ZodType | string>>;
  /** Whether the cluster's state can refuse it, with a 409. */
  readonly conflicts?: boolean;
  handle(call: Call<Query, Body>): Promise<HttpResponseInit>;
}

interface ClusterRoute<Query, Body> extends Omit<Route<Query, Body>, 'handle'> {
  handle(context: ClusterContext, call: Call<Query, Body>): Promise<HttpResponseInit>;
}

/** Types the handler by the schemas beside it. */
export function route<Query, Body>(definition: Route<Query, Body>): Route {
  return definition;
}

/** Its path is under `clusters/{name}`. */
export function clusterRoute<Query, Body>({ path, handle, ...rest }: ClusterRoute<Query, Body>): Route {
  return route<Query, Body>({
    ...rest,
    path: `clusters/{name}${path}`,
    async handle(call) {
      const context = call.clusters.find(({ settings }) => settings.name === call.params.name);
      if (!context) throw new Refusal(404, `No cluster is named ${JSON.stringify(call.params.name)}.`);
      return handle(context, call);
    },
  });
}
