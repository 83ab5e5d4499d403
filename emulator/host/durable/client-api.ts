import { match } from 'path-to-regexp';
import { type HttpResponse, json } from '../../http.js';
import { checkPayload, type Instance } from './instance.js';
import { EventType } from './protocol.js';
import type { TaskHub } from './task-hub.js';

export interface ClientCall {
  readonly method: string;
  /** Below the base URL, with its query. */
  readonly path: string;
  readonly body: string;
}

export type ClientApi = (call: ClientCall) => HttpResponse;

interface Parsed {
  readonly params: Partial<Record<string, string>>;
  readonly query: URLSearchParams;
  readonly body: string;
}

type Operation = (hub: TaskHub, call: Parsed) => HttpResponse;

function refuse(status: number, message: string): HttpResponse {
  return json(status, { Message: message });
}

function statusOf(instance: Instance, query: URLSearchParams): object {
  return {
    name: instance.name,
    instanceId: instance.id,
    runtimeStatus: instance.status,
    input: query.get('showInput') === 'false' ? null : JSON.parse(instance.input),
    customStatus: instance.customStatus,
    output: instance.output,
    createdTime: new Date(instance.createdAtMs).toISOString(),
    lastUpdatedTime: new Date(instance.updatedAtMs).toISOString(),
  };
}

function select(hub: TaskHub, query: URLSearchParams): Instance[] {
  const timeOf = (name: string, absent: number): number =>
    query.has(name) ? Date.parse(`${query.get(name)}`) : absent;
  const fromMs = timeOf('createdTimeFrom', -Infinity);
  const toMs = timeOf('createdTimeTo', Infinity);
  const statuses = query.get('runtimeStatus')?.split(',');
  return hub
    .list()
    .filter(
      ({ createdAtMs, status }) => createdAtMs >= fromMs && createdAtMs <= toMs && (statuses?.includes(status) ?? true),
    );
}

function onInstance(operate: (hub: TaskHub, instance: Instance, call: Parsed) => HttpResponse): Operation {
  return (hub, call) => {
    const instance = hub.get(call.params.id ?? '');
    return instance ? operate(hub, instance, call) : { status: 404 };
  };
}

const start: Operation = (hub, { params, query, body }) => {
  const id = params.id ?? hub.newId();
  const request = { id, name: params.name ?? '', version: query.get('version') ?? undefined, input: body };
  const problem = hub.check(request);
  if (problem) return refuse(400, problem);
  if (hub.start(request)) return json(202, { id });
  return refuse(500, `An Orchestration instance with the status ${hub.get(id)?.status} already exists.`);
};

const getStatus = onInstance((_hub, instance, { query }) => {
  if (query.has('showHistory')) return refuse(501, 'The local host does not support showHistory.');
  return json(instance.closed ? 200 : 202, statusOf(instance, query));
});

const listStatuses: Operation = (hub, { query }) => {
  const statuses = select(hub, query).map((instance) => statusOf(instance, query));
  return json(200, statuses);
};

const raiseEvent = onInstance((hub, instance, { params, body }) => {
  if (instance.closed) return { status: 410 };
  const problem = checkPayload(body);
  if (problem) return refuse(400, problem);
  hub.raise(instance, { EventType: EventType.EventRaised, Name: params.event, Input: body });
  return { status: 202 };
});

const terminate = onInstance((hub, instance, { query }) => {
  if (instance.closed) return { status: 410 };
  hub.terminate(instance, query.get('reason') ?? '');
  return { status: 202 };
});

function purge(hub: TaskHub, instances: readonly Instance[]): HttpResponse {
  for (const instance of instances) hub.purge(instance);
  return instances.length > 0 ? json(200, { instancesDeleted: instances.length }) : { status: 404 };
}

const purgeOne = onInstance((hub, instance) =>
  instance.closed ? purge(hub, [instance]) : refuse(412, 'Only an instance that has ended can be purged.'),
);

const purgeMany: Operation = (hub, { query }) =>
  query.has('createdTimeFrom') ? purge(hub, select(hub, query)) : refuse(400, 'Purging needs createdTimeFrom.');

const ROUTES = (
  [
    ['POST', 'orchestrators/:name{/:id}', start],
    ['GET', 'instances/', listStatuses],
    ['GET', 'instances/:id', getStatus],
    ['POST', 'instances/:id/raiseEvent/:event', raiseEvent],
    ['POST', 'instances/:id/terminate', terminate],
    ['DELETE', 'instances/', purgeMany],
    ['DELETE', 'instances/:id', purgeOne],
  ] as const
).map(([method, pattern, operate]) => ({ method, operate, match: match<Parsed['params']>(pattern) }));

/** The endpoint that `DurableClient` calls. */
export function createClientApi(hub: TaskHub): ClientApi {
  return ({ method, path, body }) => {
    const [pathname = '', ...search] = path.split('?');
    try {
      for (const route of ROUTES) {
        const matched = route.method === method && route.match(pathname);
        if (!matched) continue;
        const query = new URLSearchParams(search.join('?'));
        return route.operate(hub, { params: matched.params, query, body: JSON.stringify(JSON.parse(body || 'null')) });
      }
    } catch (error) {
      return refuse(400, String(error));
    }
    return refuse(501, `The local host does not support ${method} ${pathname}.`);
  };
}
