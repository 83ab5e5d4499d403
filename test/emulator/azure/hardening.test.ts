import { describe, expect, it } from '@jest/globals';
import { ARM_AUDIENCE } from '../../../emulator/azure/identity.js';
import { VirtualClock } from '../../../emulator/clock.js';
import { BuiltInCluster } from '../../../emulator/kubernetes/cluster.js';
import { ARM, createRig, MINUTE } from './rig.js';

const [STABLE, PREVIEW] = ['2026-06-01', '2026-06-02-preview'];
const FEATURE = 'CustomNodeConfigPreview';
const all3 = (value: string) => ({ memoryAvailable: value, nodeFsAvailable: value, nodeFsInodesFree: value });
const soft = (memoryAvailable?: string, grace?: string) => ({
  softEvictionThreshold: { memoryAvailable },
  softEvictionGracePeriod: { memoryAvailable: grace },
});

/** Speaks to Azure without the SDK, which drops preview fields. */
function aRawRig(options = {}, kubernetes?) {
  const rig = createRig(options, 1, kubernetes);
  async function call(method: string, path: string, { body = undefined, version = PREVIEW, headers = {} } = {}) {
    const { token } = await rig.azure.identity.credential.getToken(`${ARM_AUDIENCE}/.default`);
    const reply = await rig.azure.arm({
      method,
      url: new URL(`${ARM}${path}?api-version=${version}`),
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: JSON.stringify(body) ?? '',
    });
    return { status: reply.status, ...JSON.parse(reply.body) };
  }
  const id = rig.cluster.profile.resourceId;
  const read = (version = PREVIEW) => call('GET', id, { version });
  const write = (body, version = PREVIEW) => call('PUT', id, { body, version, headers: { 'if-match': body.eTag } });
  return {
    ...rig,
    call,
    read,
    write,
    async update(changes: object, version = PREVIEW) {
      const cluster = await read(version);
      const reply = await write({ ...cluster, properties: { ...cluster.properties, ...changes } }, version);
      await rig.clock.advance(5 * MINUTE);
      return reply;
    },
    async create(kubeletConfig: object, version = PREVIEW, name = 'work') {
      const body = { properties: { vmSize: 'Standard_D4s_v5', mode: 'User', kubeletConfig } };
      const reply = await call('PUT', `${id}/agentPools/${name}`, { body, version });
      await rig.clock.advance(5 * MINUTE);
      return reply;
    },
  };
}

describe('a PUT of the cluster', () => {
  it('waits for pools, locks them, and needs the present ETag', async () => {
    const rig = aRawRig();
    const cluster = await rig.read();
    const lift = rig.cluster.holdPool('system');
    expect(await rig.write(cluster)).toMatchObject({ status: 409, message: expect.stringContaining('system') });
    lift();
    expect((await rig.write(cluster)).status).toBe(200);
    await expect(rig.put()).rejects.toMatchObject({ statusCode: 409 });
    await rig.clock.advance(5 * MINUTE);
    expect((await rig.write(cluster)).status).toBe(412);
  });

  it.each([
    ['scales a pool back to a stale count, under a good ETag', {}, 1],
    ['leaves pools alone when it has no profiles', { agentPoolProfiles: undefined }, 3],
  ])('%s', async (_, changes, count) => {
    const rig = aRawRig();
    await rig.settled();
    const stale = await rig.read();
    await rig.change({ count: 3 });
    await rig.clock.advance(5 * MINUTE);
    expect((await rig.write({ ...stale, properties: { ...stale.properties, ...changes } })).status).toBe(200);
    await rig.clock.advance(5 * MINUTE);
    expect(rig.nodes()).toHaveLength(count);
  });

  it('loses what it omits, but not what its API version cannot see', async () => {
    const rig = aRawRig({ hardened: true });
    await rig.update({ addonProfiles: undefined, autoUpgradeProfile: undefined }, STABLE);
    const { properties } = await rig.read();
    expect(properties).not.toHaveProperty('addonProfiles');
    expect(properties).toMatchObject({
      enableNodeHardening: true,
      autoUpgradeProfile: { nodeOSUpgradeChannel: 'NodeImage' },
    });
    await rig.update({ enableNodeHardening: undefined });
    expect(rig.cluster.profile.hardened).toBe(false);
  });

  it.each([
    ['InvalidParameter', { agentPoolProfiles: [] }],
    ['PropertyChangeNotAllowed', { networkProfile: undefined }],
    ['OperationNotAllowed', { kubernetesVersion: '1.32' }],
  ])('is refused with %s for %j', async (code, changes) => {
    expect(await aRawRig().update(changes)).toMatchObject({ status: 400, code });
  });
});

describe('preview fields', () => {
  const reserved = { kubeReserved: { cpuMillicores: 200, memoryMB: 1024 } };

  it('need the feature flag and a preview API version, and are hidden from a stable one', async () => {
    const rig = aRawRig();
    const path = `/subscriptions/${rig.cluster.profile.subscriptionId}/providers/Microsoft.Features/providers/Microsoft.ContainerService/features/${FEATURE}`;
    const attempt = async (version: string) => [
      (await rig.call('GET', path)).properties.state,
      (await rig.update({ enableNodeHardening: true }, version)).code,
      (await rig.create(reserved, version)).code,
    ];
    expect(await attempt(PREVIEW)).toEqual(['NotRegistered', ...Array(2).fill('PreviewFeatureNotRegistered')]);
    rig.azure.subscription().registerFeature(FEATURE);
    expect(await attempt(STABLE)).toEqual(['Registered', 'UnmarshalError', 'UnmarshalError']);
    expect(await attempt(PREVIEW)).toEqual(['Registered', undefined, undefined]);
    await rig.change({ count: 2 });
    expect(JSON.stringify(await rig.read(STABLE))).not.toMatch(/kubeReserved|Hardening/);
    expect((await rig.read()).properties.agentPoolProfiles[1]).toMatchObject({ count: 2, kubeletConfig: reserved });
  });

  it('set allocatable', async () => {
    const rig = aRawRig({ hardened: true });
    await rig.create({ ...reserved, hardEvictionThreshold: { memoryAvailable: '512Mi' } });
    const [{ capacity, allocatable }] = rig.nodes();
    const withheldMiB = (Number.parseInt(capacity.memory, 10) - Number.parseInt(allocatable.memory, 10)) / 1024;
    expect([allocatable.cpu, withheldMiB]).toEqual(['3700m', 1024 + 300 + 512]);
  });

  it.each([
    [{ kubeReserved: { cpuMillicores: 139 } }, 'cpuMillicores'],
    [{ kubeReserved: { memoryMB: 20_000 } }, 'more than'],
    [{ hardEvictionThreshold: { memoryAvailable: '1G' } }, 'memoryAvailable'],
    [{ hardEvictionThreshold: { memoryAvailable: '99Mi' } }, 'below 100Mi'],
    [{ hardEvictionThreshold: { nodeFsAvailable: '9%' } }, 'from 10%'],
    [{ hardEvictionThreshold: { memoryAvailable: '1Gi' } }, '750Mi is not above'],
    [soft('375Mi', '1m'), 'not above 375Mi'],
    [soft('1Gi', '29s'), 'below 30s'],
    [soft('1Gi'), 'together'],
    [soft('', '1m'), 'together'],
  ])('refuse %j', async (config, message) => {
    const reply = await aRawRig({ hardened: true }).create(config);
    expect(reply).toMatchObject({ status: 400, message: expect.stringContaining(message) });
  });
});

it('hardens a node at its creation or reimage, and soft eviction stays until a new pool switches it off', async () => {
  const rig = aRawRig();
  rig.azure.subscription().registerFeature(FEATURE);
  const states = (pool = 'work') =>
    rig
      .nodes(pool)
      .map(({ allocatable, kubeletConfig }) => [
        allocatable.cpu,
        'evictionSoft' in JSON.parse(JSON.stringify(kubeletConfig)),
      ]);
  await rig.settled();
  await rig.update({ enableNodeHardening: true });
  await rig.change({ count: 2 });
  await rig.clock.advance(5 * MINUTE);
  await rig.update({ enableNodeHardening: false });
  expect(states()).toEqual([
    ['3860m', false],
    ['3760m', true],
  ]);

  rig.azure.releaseImage('202601.05.0');
  rig.cluster.upgradePool('work');
  await rig.clock.advance(15 * MINUTE);
  await rig.create({}, PREVIEW, 'plain');
  await rig.create({ softEvictionThreshold: all3(''), softEvictionGracePeriod: all3('') }, PREVIEW, 'clean');
  expect([...states(), ...states('plain')]).toEqual(Array(3).fill(['3860m', true]));
  expect(states('clean')).toEqual([['3860m', false]]);
});

it("serves a kubelet's configz, unless it is silent or the caller may not ask", async () => {
  const clock = new VirtualClock();
  const kubernetes = new BuiltInCluster({ clock, random: Math.random });
  const { cluster } = aRawRig({ hardened: true }, { clock, kubelets: kubernetes.kubelets });
  const [well, sick] = cluster.machines('system').map(({ name }) => name);
  cluster.sicken(sick);
  const ask = (node: string) =>
    kubernetes.handle({
      method: 'GET',
      url: new URL(`https://demo.test/api/v1/nodes/${node}/proxy/configz`),
      headers: { authorization: 'Bearer x' },
      body: '',
    });
  expect(JSON.parse((await ask(well)).body).kubeletconfig).toMatchObject({
    systemReserved: { cpu: '100m', memory: '300Mi' },
    evictionSoft: { 'memory.available': '750Mi' },
    enforceNodeAllocatable: ['pods', 'kube-reserved', 'system-reserved'],
  });
  expect([(await ask(sick)).status, (await ask('absent')).status]).toEqual([503, 404]);
  kubernetes.faults.nodeProxyForbidden = true;
  expect((await ask(well)).status).toBe(403);
});
