import type { KeyCredential, TokenCredential } from '@azure/core-auth';
import { EventGridPublisherClient, type EventGridPublisherClientOptions } from '@azure/eventgrid';
import type { Topic } from '../ports.js';

const SEND_TIMEOUT_MS = 10_000;

/** A publisher that never retries: an event only wakes Joiner up, which the publisher can also do itself. */
export function openTopic(
  url: string,
  credential: KeyCredential | TokenCredential,
  options: EventGridPublisherClientOptions = {},
): Topic {
  const client = new EventGridPublisherClient(url, 'EventGrid', credential, {
    ...options,
    retryOptions: { maxRetries: 0 },
  });
  return { send: (events) => client.send(events, { requestOptions: { timeout: SEND_TIMEOUT_MS } }) };
}
