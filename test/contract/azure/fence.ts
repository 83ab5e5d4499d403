import type { HttpClient, PipelineRequest } from '@azure/core-rest-pipeline';
import { SECOND_MS } from '../../../shared/model/time.js';
import type { Ports } from '../../../shared/ports.js';

const READ_ATTEMPTS_MAX = 5;

/**
 * Lets through reads, and writes to the pools whose names start with `prefix`, to their Nodes and to their snapshots.
 * So a faulty check cannot reach anything else. A throttled or failed read is sent again.
 */
export function fence({ transport, clock }: Pick<Ports, 'transport' | 'clock'>, prefix: string): HttpClient {
  const ownPool = new RegExp(`/agentPools/${prefix}[a-z](/deleteMachines|/abort)?$`);
  const ownNode = new RegExp(`^/api/v1/nodes/aks-${prefix}[a-z]-[^/]+$`);
  const ownSnapshots = new Set<string>();

  function mayWrite({ url, method, body }: PipelineRequest): boolean {
    const { pathname } = new URL(url);
    if (method === 'PUT' && pathname.includes('/snapshots/') && String(body).includes(`/agentPools/${prefix}`)) {
      ownSnapshots.add(pathname);
    }
    return ownPool.test(pathname) || ownNode.test(pathname) || ownSnapshots.has(pathname);
  }

  return {
    async sendRequest(request) {
      if (request.method !== 'GET' && !new URL(request.url).pathname.endsWith('/listClusterUserCredential')) {
        if (mayWrite(request)) return transport.sendRequest(request);
        throw new Error(`The test may not ${request.method} ${new URL(request.url).pathname}`);
      }
      for (let attempt = 1; ; attempt++) {
        const response = await transport.sendRequest(request);
        if ((response.status !== 429 && response.status < 500) || attempt === READ_ATTEMPTS_MAX) return response;
        await clock.sleep((Number(response.headers.get('retry-after')) || 5) * SECOND_MS);
      }
    },
  };
}
