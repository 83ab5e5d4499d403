import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { createHttpHeaders, createPipelineRequest } from '@azure/core-rest-pipeline';
import { json } from '../../../emulator/http.js';
import { attachCluster } from '../../../emulator/remote/cluster.js';
import { loopbackCertificate, serve } from '../../../emulator/serve.js';
import { KubernetesApi } from '../../../shared/kubernetes/api.js';
import { outwaitThrottling } from '../../../shared/kubernetes/connection.js';
import { evictPod } from '../../../shared/kubernetes/pods.js';
import { networkTransport } from '../../../shared/transport.js';

const POD = { namespace: 'shop', name: 'web', uid: '1' };

const throttled = (seconds: number) => ({
  status: 429,
  headers: { 'content-type': 'text/plain', 'retry-after': String(seconds) },
  body: 'Too many requests, please try again later.\n',
});
const page = (name: string, next?: string) =>
  json(200, { metadata: { continue: next }, items: [{ metadata: { name } }] });

/** A client whose server gives these answers in turn. */
function answering(...answers) {
  const waitsMs: number[] = [];
  const transport = {
    async sendRequest(request) {
      const { status, headers, body } = answers.shift();
      return { request, status, headers: createHttpHeaders(headers), bodyAsText: body };
    },
  };
  const clock = { sleep: async (waitMs: number) => void waitsMs.push(waitMs) };
  const connection = async () => ({ server: 'https://cluster.invalid', authorization: async () => undefined });
  return { api: new KubernetesApi(outwaitThrottling(transport, clock), connection), waitsMs };
}

describe('under API Priority and Fairness', () => {
  it('finishes a list of which one page was turned away', async () => {
    const { api, waitsMs } = answering(page('a', 'more'), throttled(1), throttled(2), page('b'));
    expect((await api.list('Pod')).map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
    expect(waitsMs).toEqual([1000, 2000]);
  });

  it("gives up with the server's words rather than wait over five seconds", async () => {
    const { api, waitsMs } = answering(throttled(2), throttled(4));
    await expect(api.list('Pod')).rejects.toThrow(/429 to GET \/api\/v1\/pods: Too many requests/);
    expect(waitsMs).toEqual([2000]);
  });

  it('does not repeat an eviction, and says why it failed', async () => {
    const { api } = answering(throttled(1), json(201, {}));
    expect(await evictPod(api, POD)).toBe('pod shop/web was not evicted: Too many requests, please try again later.');
  });
});

it("takes an admission policy's denial for a refusal of that pod alone", async () => {
  const { api } = answering(json(422, { message: "ValidatingAdmissionPolicy 'keep' denied request" }));
  expect(await evictPod(api, POD)).toMatch(/was not evicted: ValidatingAdmissionPolicy 'keep'/);
});

it('gives up on a gzipped answer that breaks off', async () => {
  const limit = new AbortController();
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-encoding': 'gzip' });
    response.write(gzipSync('{"items": []}').subarray(0, 20), () => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const request = createPipelineRequest({
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v1/pods?continue=x`,
    headers: createHttpHeaders({ 'accept-encoding': 'gzip' }),
    allowInsecureConnection: true,
    abortSignal: limit.signal,
    onDownloadProgress: () => limit.abort(),
  });
  try {
    await expect(networkTransport().sendRequest(request)).rejects.toThrow('GET /api/v1/pods was not answered in time');
  } finally {
    server.close();
  }
}, 20_000);

it('hears no more from emulated kubelets whose control plane goes after their stop', async () => {
  const polled = new AbortController();
  const gone = new AbortController();
  let lists = 0;
  const tls = await loopbackCertificate();
  const server = await serve(
    async ({ method }) => {
      // The first two lists clear away stale Nodes.
      if (method !== 'GET' || ++lists <= 2) return json(200, { metadata: {}, items: [] });
      polled.abort();
      await once(gone.signal, 'abort');
      return { status: 503 };
    },
    { tls },
  );
  const kubeconfig = JSON.stringify({
    clusters: [{ name: 'c', cluster: { server: server.url, 'certificate-authority-data': btoa(tls.cert) } }],
    users: [{ name: 'c', user: { token: 't' } }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
    'current-context': 'c',
  });
  const warnings: string[] = [];
  const [cluster] = await Promise.all([
    attachCluster(kubeconfig, (message) => warnings.push(message)),
    once(polled.signal, 'abort'),
  ]);
  cluster.stop();
  gone.abort();
  await sleep(200);
  await server.close();
  expect(warnings).toEqual([]);
});
