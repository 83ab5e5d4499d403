import { STATUS_CODES } from 'node:http';
import type { HttpResponseInit } from '@azure/functions';
import type { z } from 'zod';
import { abridged } from '../../shared/model/text.js';
import type { ClusterAccess } from '../../shared/state/io/context.js';

const ISSUES_SHOWN_MAX = 10;

/** Thrown to answer with a problem. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** An RFC 9457 problem. */
export function problem(status: number, detail: string): HttpResponseInit {
  return {
    status,
    headers: { 'content-type': 'application/problem+json' },
    body: JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail }),
  };
}

export function validated<Value>(schema: z.ZodType<Value>, input: unknown, part: 'body' | 'query'): Value {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const causes = result.error.issues.map(({ path, message }) => `${path.join('.') || part}: ${message}`);
  throw new Refusal(400, abridged(causes, ISSUES_SHOWN_MAX, '; '));
}

export function accepted({ settings }: ClusterAccess, id: string): HttpResponseInit {
  return { status: 202, headers: { location: `/api/clusters/${settings.name}/workflows/${id}` }, jsonBody: { id } };
}

export function notFound({ settings }: ClusterAccess, kind: string, name: string): HttpResponseInit {
  return problem(404, `Cluster ${settings.name} has no ${kind} ${JSON.stringify(name)}.`);
}
