import { type PipelineResponse, RestError } from '@azure/core-rest-pipeline';
import type { z } from 'zod';

/** An error that carries the response, so that a retry can honour `Retry-After`. */
export function unexpectedReply(response: PipelineResponse, subject: string): RestError {
  return new RestError(`Azure answered ${response.status} for ${subject}`, { statusCode: response.status, response });
}

export function parseReply<Body>(schema: z.ZodType<Body>, response: PipelineResponse, subject: string): Body {
  if (response.status !== 200) throw unexpectedReply(response, subject);
  return schema.parse(JSON.parse(response.bodyAsText ?? ''));
}

/** Refuses a next link to another host, which would receive the request and its token. */
export function onSameOrigin(nextLink: string, endpoint: string): string {
  const { origin } = new URL(endpoint);
  if (new URL(nextLink).origin !== origin) throw new Error(`the next page is not on ${origin}`);
  return nextLink;
}
