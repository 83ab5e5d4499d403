import type { Agent, RequestOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeConfig, Watch } from '@kubernetes/client-node';
import { z } from 'zod';
import { KubernetesApi, type Selectors } from '../shared/kubernetes/api.js';
import { type Connection, outwaitThrottling } from '../shared/kubernetes/connection.js';
import { networkTransport } from '../shared/transport.js';

/** Real Nodes list their images and run to tens of kilobytes each. */
const PAGE_SIZE = 100;

const kubeObject = z.looseObject({
  metadata: z.looseObject({ uid: z.string().default(''), resourceVersion: z.string() }),
});
const page = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(kubeObject).nullable(),
});
const failure = z.object({ code: z.number(), message: z.string() }).partial();

export type KubeObject = z.output<typeof kubeObject>;

export interface WatchRequest {
  readonly resourceVersion: string;
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
}

/** One collection of the Kubernetes API. */
export class Source {
  constructor(
    private readonly config: KubeConfig,
    private readonly path: string,
    private readonly selectors: Selectors = {},
  ) {}

  /** Holds one page at a time. Answers with the version to watch from. */
  async list(visit: (object: KubeObject) => void, signal: AbortSignal): Promise<string> {
    const connection = await connectionTo(this.config);
    const transport = outwaitThrottling(networkTransport(), {
      sleep: (waitMs) => sleep(waitMs, undefined, { signal }),
    });
    const api = new KubernetesApi(transport, async () => connection);
    const query = new URLSearchParams({ ...this.selectors, limit: String(PAGE_SIZE) });
    const hangUp = (): void => connection.agent.destroy();
    signal.addEventListener('abort', hangUp);
    try {
      for (;;) {
        signal.throwIfAborted();
        const { metadata, items } = page.parse((await api.request('GET', `${this.path}?${query}`)).body);
        for (const item of items ?? []) visit(item);
        if (!metadata.continue) return metadata.resourceVersion;
        query.set('continue', metadata.continue);
      }
    } finally {
      signal.removeEventListener('abort', hangUp);
      hangUp();
    }
  }

  /** Resolves when the server ends the watch. An error carries the server's code, if any, in `statusCode`. */
  watch({ signal, ...request }: WatchRequest, visit: (type: string, object: KubeObject) => void): Promise<void> {
    const query = { ...this.selectors, ...request, allowWatchBookmarks: true };
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener('abort', () => reject(signal.reason));
      const onEvent = (type: string, object: unknown): void => {
        // The library would swallow an exception, and with it the event.
        try {
          if (type === 'ERROR') throw errorIn(object);
          if (!signal.aborted) visit(type, kubeObject.parse(object));
        } catch (error) {
          reject(error);
        }
      };
      new Watch(endedBy(signal, this.config))
        .watch(this.path, query, onEvent, (error) => (error ? reject(error) : resolve()))
        .catch(reject);
    });
  }
}

function errorIn(status: unknown): Error {
  const { code, message } = failure.parse(status);
  return Object.assign(new Error(`Kubernetes answered ${code}: ${message}`), { statusCode: code });
}

/** Made afresh for each list, because a service account's token rotates. */
async function connectionTo(config: KubeConfig): Promise<Connection> {
  const headers: Record<string, string> = {};
  const options: RequestOptions = { headers };
  await config.applyToHTTPSOptions(options);
  return {
    server: config.getCurrentCluster()?.server ?? '',
    agent: Object.assign(options.agent as Agent, { keepAlive: true }),
    authorization: async () => headers.Authorization,
  };
}

/** `Watch` can be aborted only once the server has answered. Destroying its agent ends a request that hangs, too. */
function endedBy(signal: AbortSignal, config: KubeConfig): KubeConfig {
  const scoped: KubeConfig = Object.create(config);
  scoped.applyToFetchOptions = async (options) => {
    const request = await config.applyToFetchOptions(options);
    signal.throwIfAborted();
    signal.addEventListener('abort', () => (request.agent as Agent).destroy());
    return request;
  };
  return scoped;
}
