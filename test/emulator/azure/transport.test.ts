import { ContainerServiceClient } from '@azure/arm-containerservice';
import { createPipelineRequest } from '@azure/core-rest-pipeline';
import { ManagedIdentityCredential } from '@azure/identity';
import type { Handler } from '../../../emulator/http.js';
import { loopbackCertificate, type Server, serve } from '../../../emulator/serve.js';
import { loopbackTransport, suffer } from '../../../emulator/transport.js';
import { createRig, DEMO } from './rig.js';

const PRICES = 'https://prices.test/api/retail/prices';

describe('in process', () => {
  it('fails as a network does for an unknown or unreachable host', async () => {
    const rig = createRig();
    rig.azure.takeDown('prices', 'unreachable');
    await expect(rig.send('https://elsewhere.test/')).rejects.toMatchObject({ code: 'ENOTFOUND' });
    await expect(rig.send(PRICES)).rejects.toMatchObject({ code: 'ECONNRESET' });
  });

  it("gives up on a hanging host by the emulator's clock", async () => {
    const rig = createRig();
    rig.azure.takeDown('prices', 'hanging');
    let failure: Error | undefined;
    rig.transport.sendRequest(createPipelineRequest({ url: PRICES, timeout: 30_000 })).catch((error) => {
      failure = error;
    });
    await rig.clock.advance(29_999);
    expect(failure).toBeUndefined();
    await rig.clock.advance(1);
    expect(failure?.name).toBe('AbortError');
  });
});

describe('on sockets', () => {
  const servers: Server[] = [];
  afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));

  async function listen(handler: Handler, secure = true) {
    const tls = await loopbackCertificate();
    const server = await serve(handler, secure ? { tls } : {});
    servers.push(server);
    return { url: server.url, transport: loopbackTransport(tls.cert) };
  }

  it('serves the real managed identity credential a token that opens Resource Manager', async () => {
    const { azure, cluster } = createRig();
    const identity = await listen(azure.identity.handle, false);
    const arm = await listen(azure.arm);
    Object.assign(process.env, { IDENTITY_ENDPOINT: identity.url, IDENTITY_HEADER: azure.identity.secret });
    const options = { httpClient: arm.transport };
    const credential = new ManagedIdentityCredential(options);
    const aks = new ContainerServiceClient(credential, cluster.profile.subscriptionId, {
      ...options,
      endpoint: arm.url,
    });
    expect((await aks.managedClusters.get(...DEMO)).name).toBe('demo');
    expect((await fetch(`${identity.url}?resource=x&api-version=2019-08-01`)).status).toBe(401);
  });

  it('trusts no other certificate', async () => {
    const [one, other] = [await listen(async () => ({ status: 204 })), await listen(async () => ({ status: 204 }))];
    const request = createPipelineRequest({ url: one.url });
    expect((await one.transport.sendRequest(request)).status).toBe(204);
    await expect(other.transport.sendRequest(request)).rejects.toThrow(/certificate/);
  });

  it('refuses a host that is not on its loopback list, even one that would lead here', async () => {
    const { url, transport } = await listen(async () => ({ status: 204 }));
    const request = createPipelineRequest({ url: url.replace('127.0.0.1', '[::ffff:127.0.0.1]') });
    await expect(transport.sendRequest(request)).rejects.toThrow('loopback only');
  });

  it('drops the connection for a lost reply', async () => {
    const { url, transport } = await listen(() => suffer('unreachable'));
    await expect(transport.sendRequest(createPipelineRequest({ url }))).rejects.toMatchObject({ code: 'ECONNRESET' });
  });

  it('refuses a body over the limit and carries on', async () => {
    const { url } = await listen(async ({ body }) => ({ status: 200, body: String(body.length) }), false);
    const post = (bytes: number) => fetch(url, { method: 'POST', body: 'x'.repeat(bytes) });
    expect((await post(8 * 2 ** 20 + 1)).status).toBe(413);
    expect(await (await post(2 ** 20)).text()).toBe('1048576');
  });
});
