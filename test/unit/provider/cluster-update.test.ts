import { ContainerServiceClient } from '@azure/arm-containerservice';
import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { ClusterResource } from '../../../shared/azure/managed-cluster.js';
import { readFeatureState } from '../../../shared/azure/permissions.js';
import { PREVIEW_API_VERSION } from '../../../shared/azure/preview.js';
import { updateCluster } from '../../../shared/provider/agent-pools/io/update-cluster.js';
import { emptyLedger } from '../../../shared/state/ledger.js';
import { arePoolWritesHeld } from '../../../shared/state/pool-hold.js';

const MINUTE = 60_000;
const SETTINGS = { resourceGroup: 'rg', resourceName: 'demo' };
const reply = (request, status: number, body: object) => ({
  request,
  status,
  headers: createHttpHeaders({ 'content-type': 'application/json' }),
  bodyAsText: JSON.stringify(body),
});

function anAzure({ properties = {}, refusesPreview = false, put = [200, {}] } = {}) {
  const time = { nowMs: 0 };
  const requests = [];
  const cluster = {
    location: 'eastus',
    eTag: 'one',
    novel: [1],
    properties: { provisioningState: 'Succeeded', future: { kept: true }, agentPoolProfiles: [], ...properties },
  };
  const httpClient = {
    async sendRequest(request) {
      requests.push(request);
      if (request.method === 'PUT') return reply(request, ...put);
      if (!refusesPreview || !request.url.includes('preview')) return reply(request, 200, cluster);
      return reply(request, 400, { error: { code: 'InvalidApiVersionParameter', message: 'No' } });
    },
  };
  const credential = { getToken: async () => ({ token: 'token', expiresOnTimestamp: Infinity }) };
  const [stable, preview] = [undefined, PREVIEW_API_VERSION].map(
    (apiVersion) =>
      new ContainerServiceClient(credential, 's', { endpoint: 'https://arm.test', httpClient, apiVersion }),
  );
  const clock = { nowMs: () => time.nowMs };
  const ledger = emptyLedger(0);
  const access = {
    installation: 'us',
    ports: { clock },
    nowMs: clock.nowMs,
    resource: new ClusterResource({ stable, preview }, clock, SETTINGS),
    sendToAzure: httpClient.sendRequest,
    ledger: { change: async (edit) => edit(ledger) },
  };
  const update = () => updateCluster(access, (body) => Object.assign(body.properties, { wanted: true }));
  return { ...access, time, requests, update, isHeld: () => arePoolWritesHeld(ledger, time.nowMs) };
}

const aProfile = (provisioningState: string, owner = 'us') => ({
  agentPoolProfiles: [{ name: 'a', count: 3, provisioningState, tags: { 'joiner-installation': owner } }],
});

it('writes back every field it read, under the ETag, and no pool', async () => {
  const azure = anAzure({ properties: aProfile('Succeeded') });
  expect((await azure.update()).kind).toBe('Accepted');
  const { body, headers, url } = azure.requests.at(-1);

  expect(JSON.parse(body)).toEqual({
    location: 'eastus',
    eTag: 'one',
    novel: [1],
    properties: { provisioningState: 'Succeeded', future: { kept: true }, wanted: true },
  });
  expect([headers.get('if-match'), url, azure.isHeld()]).toEqual(['one', expect.stringContaining('preview'), false]);
});

it.each([
  ['is as wanted', { wanted: true }, 'Done'],
  ['is still taking the edit', { wanted: true, provisioningState: 'Updating' }, 'Waiting'],
  ['has failed', { provisioningState: 'Failed' }, 'Failed'],
  ['is stopped', { powerState: { code: 'Stopped' } }, 'Failed'],
])('writes nothing to a cluster that %s', async (_, properties, kind) => {
  const azure = anAzure({ properties });
  expect([(await azure.update()).kind, azure.requests.map(({ method }) => method)]).toEqual([kind, ['GET']]);
});

it.each([
  [412, 'PreconditionFailed', 'Waiting'],
  [409, 'EtagMismatch', 'Waiting'],
  [403, 'AuthorizationFailed', 'Failed'],
])('takes %i %s as %s', async (status, code, kind) => {
  expect((await anAzure({ put: [status, { code }] }).update()).kind).toBe(kind);
});

it("holds pool writes for Joiner's own busy pool only, and lets them through in between", async () => {
  const [ours, theirs] = ['us', 'them'].map((owner) => anAzure({ properties: aProfile('Scaling', owner) }));
  const held = [];
  for (const minutes of [0, 3, 5, 9, 10]) {
    ours.time.nowMs = minutes * MINUTE;
    await ours.update();
    held.push(ours.isHeld());
  }
  await theirs.update();
  expect([held, theirs.isHeld()]).toEqual([[true, true, false, false, true], false]);
});

it('asks a subscription that refuses the preview API again only after an hour', async () => {
  const azure = anAzure({ refusesPreview: true });
  for (const minutes of [0, 59, 60]) {
    azure.time.nowMs = minutes * MINUTE;
    expect(await azure.resource.read()).toMatchObject({ region: 'eastus', wire: { preview: false } });
  }
  expect(azure.requests.map(({ url }) => url.includes('preview'))).toEqual([true, false, false, true, false]);
});

it.each([
  [200, 'Pending'],
  [404, 'NotRegistered'],
  [403, undefined],
])('reads a feature flag that answers %i as %s', async (status, state) => {
  const send = async (request) => reply(request, status, { properties: { state: 'Pending' } });
  expect(await readFeatureState(send, { endpoint: 'https://arm.test', subscriptionId: 's' }, 'Flag')).toBe(state);
});
