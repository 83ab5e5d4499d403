import type { Invoker } from '../worker.js';
import { createClientApi } from './client-api.js';
import { openClientRoute } from './client-route.js';
import type { TaskHub } from './task-hub.js';

/** What runs the orchestrations during one life of the host. */
export interface DurableEngine {
  /** The JSON text of a `durableClient` input. */
  readonly clientBinding: string;
  /** From now on, orchestrators and activities go to `worker`. */
  attach(worker: Invoker): void;
  close(): Promise<void>;
}

export async function openLocalEngine(hub: TaskHub, options: { listen: boolean }): Promise<DurableEngine> {
  const route = await openClientRoute(createClientApi(hub), options);
  const urls = { creationUrls: {}, managementUrls: { id: 'INSTANCEID' }, rpcBaseUrl: route.baseUrl };
  return {
    clientBinding: JSON.stringify({ taskHubName: 'local', ...urls }),
    attach: (worker) => hub.attach(worker),
    close() {
      hub.detach();
      return route.close();
    },
  };
}
