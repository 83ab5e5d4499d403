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

/** Azure leaves a field out, or sends null. */
export function optional<Value>(schema: z.ZodType<Value>): z.ZodOptional<z.ZodType<Value | undefined>> {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}

export interface SdkReading<Model> {
  readonly reply: PipelineResponse;
  /** Absent if the SDK could not make its model of the reply. */
  readonly model?: Model;
}

/** Has the SDK send a read. A good reply is returned even if the SDK then fails on its shape. */
export async function readThroughSdk<Model>(
  read: (options: { onResponse: (response: PipelineResponse) => void }) => Promise<Model>,
): Promise<SdkReading<Model>> {
  let reply: PipelineResponse | undefined;
  const model = await read({
    onResponse: (response) => {
      reply = response;
    },
  }).catch((error: unknown) => {
    if (reply?.status !== 200) throw error;
    return undefined;
  });
  if (!reply) throw new Error('The SDK sent no request');
  return { reply, model };
}

/** A next link, with the API version of the page before if it names none. */
export function nextPageUrl(nextLink: string, previousUrl: string): string {
  const { search, searchParams } = new URL(onSameOrigin(nextLink, previousUrl));
  if (searchParams.has('api-version')) return nextLink;
  return `${nextLink}${search ? '&' : '?'}api-version=${new URL(previousUrl).searchParams.get('api-version')}`;
}
