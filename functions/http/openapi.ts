import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import * as statusViews from '../../shared/api/status-views.js';
import * as views from '../../shared/api/views.js';
import { groupBy } from '../../shared/model/collections.js';
import { APP_ROLES } from './caller.js';
import { drainRequest, workflowRequest } from './requests.js';
import type { Route } from './route.js';

/** As input, so that defaults are optional and an answer may gain fields. */
const AS_INPUT = { io: 'input' } as const;

const NAMED = z.registry<{ id: string }>();
for (const [name, schema] of Object.entries({ ...views, ...statusViews, drainRequest, workflowRequest })) {
  NAMED.add(schema, { id: name.replace(/View$/, '').replace(/^./, (first) => first.toUpperCase()) });
}

/** OpenAPI 3.1, whose schemas are JSON Schema as zod writes it. */
export function openApiDocument(routes: readonly Route[]): object {
  const { schemas } = z.toJSONSchema(NAMED, { ...AS_INPUT, uri: pointerTo });
  const paths = [...groupBy(routes, ({ path }) => path)].map(([path, all]) => [
    `/${path}`,
    Object.fromEntries(all.map((route) => [route.method.toLowerCase(), operationOf(route)])),
  ]);
  return {
    openapi: '3.1.0',
    info: { title: 'Joiner admin API', version: '1' },
    servers: [{ url: '/api' }],
    paths: Object.fromEntries(paths),
    components: {
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, schema]) => [id, embedded(schema)])),
      securitySchemes: {
        key: { type: 'apiKey', in: 'header', name: 'x-functions-key' },
        entra: { type: 'http', scheme: 'bearer', description: 'Needed beside the key where JOINER_ENTRA is true' },
      },
    },
  };
}

function operationOf(route: Route): object {
  const { name, summary, role, body } = route;
  const answers = Object.entries(route.responses).map(([status, schema]) => ({
    status,
    content:
      typeof schema === 'string' ? { [schema]: { schema: { type: 'string' } } } : contentOf('application/json', schema),
  }));
  const problems = problemsOf(route).map((status) => ({
    status,
    content: contentOf('application/problem+json', views.problemView),
  }));
  return {
    operationId: name,
    summary,
    security: role === 'anyone' ? [] : [{ key: [] }, { key: [], entra: [APP_ROLES[role]] }],
    parameters: parametersOf(route),
    requestBody: body && { required: !body.safeParse({}).success, content: contentOf('application/json', body) },
    responses: Object.fromEntries(
      [...answers, ...problems].map(({ status, content }) => [status, { description: STATUS_CODES[status], content }]),
    ),
  };
}

function problemsOf({ role, path, query, body, conflicts }: Route): number[] {
  if (role === 'anyone') return [];
  return [
    query || body ? 400 : [],
    401,
    403,
    path.includes('{') ? 404 : [],
    conflicts ? 409 : [],
    body ? 413 : [],
    502,
  ].flat();
}

function parametersOf({ path, query }: Route): object[] {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const { properties = {}, required = [] } = query ? z.toJSONSchema(query, AS_INPUT) : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    schema,
  }));
  return [...inPath, ...inQuery];
}

function contentOf(mediaType: string, schema: z.ZodType): object {
  const id = NAMED.get(schema)?.id;
  return { [mediaType]: { schema: id ? { $ref: pointerTo(id) } : embedded(z.toJSONSchema(schema, AS_INPUT)) } };
}

function pointerTo(id: string): string {
  return `#/components/schemas/${id}`;
}

/** Without the keywords that would make it a document of its own. */
function embedded({ $schema, $id, ...schema }: z.core.JSONSchema.BaseSchema): object {
  return schema;
}
