import type { DurableClient } from 'durable-functions';
import type { z } from 'zod';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Role } from './caller.js';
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
  /** Answers with the JSON of a 200, or with a whole `Response`. */
  handle(call: Call<Query, Body>): Promise<object>;
}

type Defaulted = 'method' | 'role';
type Definition<Query, Body> = Omit<Route<Query, Body>, Defaulted> & Partial<Pick<Route, Defaulted>>;

interface ClusterRoute<Query, Body> extends Omit<Definition<Query, Body>, 'handle'> {
  handle(context: ClusterContext, call: Call<Query, Body>): Promise<object>;
}

/** Types the handler by the schemas beside it. By default a route is a GET for readers; other methods need an operator. */
export function route<Query, Body>({ method = 'GET', ...definition }: Definition<Query, Body>): Route {
  return { method, role: method === 'GET' ? 'reader' : 'operator', ...definition };
}

/** A route whose path is under `clusters/{name}`. */
export function clusterRoute<Query, Body>({ path, handle, ...definition }: ClusterRoute<Query, Body>): Route {
  return route<Query, Body>({
    ...definition,
    path: `clusters/{name}${path}`,
    async handle(call) {
      const context = call.clusters.find(({ settings }) => settings.name === call.params.name);
      if (!context) throw new Refusal(404, `No cluster is named ${JSON.stringify(call.params.name)}.`);
      return handle(context, call);
    },
  });
}

/** Thrown to answer with a problem. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export function notFound({ settings }: ClusterContext, kind: string, name: string): Refusal {
  return new Refusal(404, `Cluster ${settings.name} has no ${kind} ${JSON.stringify(name)}.`);
}
