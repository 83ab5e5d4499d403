import { ContainerServiceClient } from '@azure/arm-containerservice';
import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { expect, it } from '@jest/globals';
import { AgentPools, refusalOf } from '../../../shared/azure/agent-pools.js';
import { armClientOptions } from '../../../shared/azure/client-options.js';
import { parseClusterFeatures } from '../../../shared/azure/cluster-features.js';
import { putCluster, readManagedCluster } from '../../../shared/azure/managed-cluster.js';
import { parsePoolTemplate } from '../../../shared/azure/pool-template.js';
import { agentPoolPreviewPolicy } from '../../../shared/azure/preview.js';
import { Snapshots } from '../../../shared/azure/snapshots.js';
import { lineageOf, releaseOf } from '../../../shared/model/image-names.js';
import { describeRecorded, RECORDED } from './recordings.js';

const ARM = 'https://management.test';
const STATUS_URL = `${ARM}/operations/1`;
const NEXT_PAGE = `${ARM}/next`;
const SETTINGS = { subscriptionId: 'subscription', resourceGroup: 'group', resourceName: 'cluster' };
const WRITABLE = { name: 'work', etag: 'tag', count: 1, model: {} };
const NEW_POOL = { spec: { zone: '0', taints: [] }, count: 1, tags: {} };

/** The real SDK and adapters, with every request answered by one reply. AKS links a last page to an empty one. */
function answeredWith(status: number, body: object) {
  const sent = [];
  const text = JSON.stringify({ ...body, nextLink: body.nextLink && NEXT_PAGE });
  const transport = {
    async sendRequest(request) {
      sent.push(request);
      const headers = createHttpHeaders({ 'content-type': 'application/json', 'azure-asyncoperation': STATUS_URL });
      return { request, status, headers, bodyAsText: request.url.startsWith(NEXT_PAGE) ? '{"value":[]}' : text };
    },
  };
  const credential = { getToken: async () => ({ token: 'token', expiresOnTimestamp: Number.MAX_SAFE_INTEGER }) };
  const client = new ContainerServiceClient(credential, SETTINGS.subscriptionId, armClientOptions({ transport }, ARM));
  client.pipeline.addPolicy(agentPoolPreviewPolicy({ nowMs: () => 0 }));
  return {
    sent,
    send: transport.sendRequest,
    cluster: () => readManagedCluster(client, SETTINGS),
    pools: new AgentPools(client, { transport }, SETTINGS),
    snapshots: new Snapshots(client, SETTINGS, 'joiner'),
  };
}

function expectPool(pool, name: string, wire) {
  const scale = wire.virtualMachinesProfile?.scale;
  const count =
    wire.count ?? (wire.virtualMachineNodesStatus ?? scale?.manual)?.reduce((sum, vms) => sum + vms.count, 0);
  expect(pool).toMatchObject({
    name,
    state: wire.provisioningState,
    stopped: wire.powerState.code === 'Stopped',
    system: wire.mode.endsWith('System'),
    windows: wire.osSKU?.startsWith('Windows') || undefined,
    autoscaled: wire.enableAutoScaling === true || scale?.autoscale !== undefined,
    size: wire.vmSize ?? '',
    zones: wire.availabilityZones ?? [],
    taints: (wire.nodeTaints ?? []).filter((taint) => taint.includes(':')),
    image: wire.nodeImageVersion,
    version: wire.currentOrchestratorVersion,
    fips: wire.enableFIPS,
    snapshotId: wire.creationData?.sourceResourceId,
  });
  expect([pool.labels, pool.tags]).toEqual([wire.nodeLabels ?? {}, wire.tags ?? {}]);
  if (count === undefined) expect([pool.count > 0, pool.doubt]).toEqual([true, 'no count']);
  else expect(pool.count).toBe(count);
  if (pool.image) expectImage(pool.image);
}

function expectImage(image: string) {
  expect(`${lineageOf(image)} ${releaseOf(image)}`).toMatch(/^AKS[^.]+ \d+\.\d+\.\d+$/);
}

function expectPools(pools, described: [name: string, wire: object][]) {
  const expected = described.filter(([, { mode }]) => mode !== 'Machines');
  expect(pools).toHaveLength(expected.length);
  for (const [index, [name, wire]] of expected.entries()) expectPool(pools[index], name, wire);
}

const updateCluster = (send, body = { eTag: 'tag', properties: {} }) =>
  putCluster(send, { wire: { url: `${ARM}/cluster`, body } }, body);

/** By kind of resource. The body of a write's reply is the resource too, so it is also read as one. */
const READS = {
  async cluster(body) {
    const { properties } = body;
    const reading = await answeredWith(200, body).cluster();
    expect(reading).toMatchObject({
      region: body.location,
      version: properties.currentKubernetesVersion,
      state: properties.provisioningState,
      napEnabled: properties.nodeProvisioningProfile?.mode === 'Auto',
      nodeOsChannel: properties.autoUpgradeProfile?.nodeOSUpgradeChannel,
      traits: { azureCni: properties.networkProfile.networkPlugin === 'azure' },
    });
    expect(reading.wire.body).toEqual(body);
    expectPools(
      reading.pools,
      (properties.agentPoolProfiles ?? []).map((profile) => [profile.name, profile]),
    );
    expect(parseClusterFeatures(reading.wire)).toMatchObject({
      entra: 'aadProfile' in properties,
      stopped: properties.powerState.code === 'Stopped',
      kubernetesRbac: properties.enableRBAC,
    });
  },

  async pools(body) {
    expectPools(
      await answeredWith(200, body).pools.list(),
      body.value.map(({ name, properties }) => [name, properties]),
    );
  },

  async pool(body) {
    const { name, properties } = body;
    const { pools, sent } = answeredWith(200, body);
    const pool = await pools.get(name);
    expectPool(pool, name, properties);
    expect(parsePoolTemplate(pool).pool.name).toBe(name);

    const { kind } = await pools.setCount(pool, 7);
    const puts = sent.filter(({ method }) => method === 'PUT');
    if (!properties.eTag || properties.type !== 'VirtualMachineScaleSets') {
      expect([kind, puts]).toEqual(['Refused', []]);
      return;
    }
    expect([kind, puts[0].headers.get('if-match')]).toEqual(['Accepted', properties.eTag]);
    const { vmSize, mode, maxPods, osSKU, osDiskType } = properties;
    expect(JSON.parse(puts[0].body).properties).toMatchObject({ count: 7, vmSize, mode, maxPods, osSKU, osDiskType });
  },

  async machines(body) {
    expect(await answeredWith(200, body).pools.machines('work')).toEqual(body.value.map(({ name }) => name));
  },

  // Joiner only lists machines.
  machine: (body) => READS.machines({ value: [body] }),

  async upgradeProfile(body) {
    const image = await answeredWith(200, body).pools.latestImage('work');
    expect(image).toBe(body.properties.latestNodeImageVersion);
    expectImage(image);
  },

  async snapshot(body) {
    const { nodeImageVersion: image, kubernetesVersion: version } = body.properties;
    const source = { name: 'work', image, platform: 'Ubuntu-amd64', family: 'D' };
    expect(await answeredWith(200, body).snapshots.take(source, 'eastus')).toMatchObject({
      name: body.name,
      image,
      version,
    });
    expect(await answeredWith(200, { value: [body] }).snapshots.list()).toEqual([]);
  },

  async operation(body) {
    const expected = body.error
      ? { kind: 'Failed', failure: body.error }
      : { kind: body.endTime ? 'Succeeded' : 'Running' };
    expect(await answeredWith(200, body).pools.operation(STATUS_URL)).toEqual(expected);
  },
};

async function expectSuccess({ kind, method, status, body }) {
  await READS[kind](body);
  if (method !== 'PUT') return;
  const { pools, send } = answeredWith(status, body);
  const accepted = { kind: 'Accepted', operationUrl: STATUS_URL };
  if (kind === 'pool') expect(await pools.create(body.name, NEW_POOL)).toEqual(accepted);
  if (kind === 'cluster') expect(await updateCluster(send)).toEqual(accepted);
}

async function expectError({ kind, method, status, body }) {
  const { pools, cluster, send } = answeredWith(status, body);
  const attempts = {
    'GET cluster': cluster,
    'GET pool': () => pools.get('work'),
    'GET machine': () => pools.machines('work'),
    'GET operation': () => pools.operation(STATUS_URL),
    'PUT cluster': () => updateCluster(send),
    'PUT pool': () => pools.setCount(WRITABLE, 2),
    'DELETE pool': () => pools.delete(WRITABLE),
    // Joiner deletes no cluster, but the same error can answer any write.
    'DELETE cluster': async () => refusalOf(await send({ url: ARM })),
  };
  const outcome = attempts[`${method} ${kind}`]();
  const { code, message } = body.error ?? body;
  if (method === 'GET' && kind === 'pool' && status === 404) expect(await outcome).toBeUndefined();
  else if (method === 'GET' || status >= 429) await expect(outcome).rejects.toMatchObject({ statusCode: status });
  else expect(await outcome).toEqual({ kind: 'Refused', failure: { code, message: expect.stringContaining(message) } });
}

describeRecorded("real AKS's replies, through the adapters", () => {
  it('are of every kind that Joiner reads, and of no other', () => {
    expect(new Set(RECORDED.map(({ kind }) => kind))).toEqual(new Set(Object.keys(READS)));
  });

  for (const reply of RECORDED) {
    it(`${reply.place}: ${reply.method} ${reply.kind} ${reply.status}`, () =>
      reply.status < 300 ? expectSuccess(reply) : expectError(reply));
  }
});
