import { AzureCliCredential, ManagedIdentityCredential } from '@azure/identity';
import { ServiceBusClient } from '@azure/service-bus';
import { BlobServiceClient } from '@azure/storage-blob';
import { z } from 'zod';
import { keepTokens } from '../shared/azure/kept-tokens.js';
import { openTopic } from '../shared/azure/topic.js';
import { SECOND_MS } from '../shared/model/time.js';
import type { Ports } from '../shared/ports.js';
import { type Environment, parseEnvironment, SettingError } from '../shared/settings.js';
import { BlobStore } from '../shared/storage/blob-store.js';
import { WORK_QUEUE } from '../shared/work.js';

const CONTAINER = 'joiner';

/** With the SDK's defaults a send waits 30 s after any fault, and can outlast the function's timeout. */
const BUS_OPTIONS = { retryOptions: { maxRetries: 2, retryDelayInMs: 500, timeoutInMs: 10 * SECOND_MS } };

const connections = z.object({
  JOINER_CREDENTIAL: z.enum(['managed-identity', 'azure-cli']).default('managed-identity'),
  JOINER_STORAGE: z.string(),
  JOINER_SERVICE_BUS: z.string().optional(),
  JOINER_SERVICE_BUS__fullyQualifiedNamespace: z.hostname().optional(),
  JOINER_TOPIC: z.url({ protocol: /^https$/ }).optional(),
  JOINER_TOPIC_KEY: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, 'expected one line of ASCII')
    .optional(),
  AZURE_CLIENT_ID: z.guid().optional(),
});

export function connectToAzure(environment: Environment): Pick<Ports, 'credential' | 'store' | 'queue' | 'topic'> {
  const {
    JOINER_CREDENTIAL: signIn,
    JOINER_STORAGE: storage,
    JOINER_SERVICE_BUS: serviceBus,
    JOINER_SERVICE_BUS__fullyQualifiedNamespace: namespace,
    JOINER_TOPIC: topicUrl,
    JOINER_TOPIC_KEY: key,
    AZURE_CLIENT_ID: clientId,
  } = parseEnvironment(connections, environment);
  // Never a chain: what may delete machines must not pick up whichever login it finds.
  const credential =
    signIn === 'azure-cli'
      ? keepTokens(new AzureCliCredential(), { nowMs: Date.now })
      : new ManagedIdentityCredential(clientId ? { clientId } : {});
  const blobs = open('JOINER_STORAGE', 'an https blob service URL or a connection string', () =>
    storage.startsWith('https://')
      ? new BlobServiceClient(storage, credential)
      : BlobServiceClient.fromConnectionString(storage),
  );
  const bus = open('JOINER_SERVICE_BUS', 'a connection string, or JOINER_SERVICE_BUS__fullyQualifiedNamespace', () =>
    namespace
      ? new ServiceBusClient(namespace, credential, BUS_OPTIONS)
      : new ServiceBusClient(serviceBus ?? '', BUS_OPTIONS),
  );
  return {
    credential,
    store: new BlobStore(blobs.getContainerClient(CONTAINER)),
    queue: bus.createSender(WORK_QUEUE),
    topic: topicUrl === undefined ? undefined : openTopic(topicUrl, key ? { key } : credential),
  };
}

/** Creates a client from a setting. The SDK's own error is dropped, because it may quote the secret. */
function open<Client>(setting: string, expected: string, create: () => Client): Client {
  try {
    return create();
  } catch {
    throw new SettingError(`${setting}: expected ${expected}`);
  }
}
