import type { Agent, RequestOptions } from 'node:https';
import type { TokenCredential } from '@azure/core-auth';
import type { HttpClient } from '@azure/core-rest-pipeline';
// The package's index would add its WebSocket and tar clients to the deployed bundle.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { SECOND_MS } from '../model/time.js';
import type { Clock } from '../ports.js';

/** The Entra application that every AKS API server accepts tokens for. */
const AKS_SERVER_SCOPE = '6dae42f8-4368-4678-94ff-3960e28e3630/.default';

export interface Connection {
  readonly server: string;
  readonly agent: Agent;
  authorization(): Promise<string | undefined>;
}

/** Throws without quoting the text, which holds secrets. */
export function loadKubeconfig(text: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromString(text);
  } catch {
    throw new Error('not a valid kubeconfig');
  }
  if (!config.getCurrentCluster()) throw new Error('the kubeconfig has no current context with a cluster');
  return config;
}

/** Whether the kubeconfig signs in by itself, and not through Entra. */
export function holdsCredential(config: KubeConfig): boolean {
  const { token, certData, certFile } = config.getCurrentUser() ?? {};
  return Boolean(token || certData || certFile);
}

/** Uses the kubeconfig's token or client certificate, and the managed identity when it has neither. */
export async function connect(config: KubeConfig, credential: TokenCredential): Promise<Connection> {
  // A function app has no kubelogin, and must not run commands that a kubeconfig names.
  config.users = config.users.map((user) => ({ ...user, exec: undefined, authProvider: undefined }));
  const user = config.getCurrentUser();
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return {
    server: (config.getCurrentCluster()?.server ?? '').replace(/\/$/, ''),
    agent: Object.assign(options.agent as Agent, { keepAlive: true }),
    authorization: async () => {
      if (!user?.token && options.cert) return undefined;
      return `Bearer ${user?.token ?? (await credential.getToken(AKS_SERVER_SCOPE))?.token}`;
    },
  };
}

const WAIT_MS_MAX = 5 * SECOND_MS;

/**
 * Repeats a read that a busy API server turned away, or one refused page in hundreds would waste a whole list.
 * A write is left to its caller, who decides afresh.
 */
export function outwaitThrottling(transport: HttpClient, clock: Pick<Clock, 'sleep'>): HttpClient {
  return {
    async sendRequest(request) {
      for (let waitedMs = 0; ; ) {
        const response = await transport.sendRequest(request);
        if (response.status !== 429 || request.method !== 'GET') return response;
        const waitMs = Math.max(1, Number(response.headers.get('retry-after')) || 0) * SECOND_MS;
        waitedMs += waitMs;
        if (waitedMs > WAIT_MS_MAX) return response;
        await clock.sleep(waitMs);
      }
    },
  };
}
