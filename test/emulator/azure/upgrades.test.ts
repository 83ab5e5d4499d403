import { describe, expect, it } from '@jest/globals';
import { newKubernetesVersionEvent, nodePoolRollingEvent, supportEvent } from '../../../emulator/azure/events.js';
import { VirtualClock } from '../../../emulator/clock.js';
import { BuiltInCluster } from '../../../emulator/kubernetes/cluster.js';
import { isReady, readySinceMs } from '../../../emulator/kubernetes/state/objects.js';
import { aDeployment, aPodDisruptionBudget } from '../../support/objects.js';
import { all, createRig, DEMO, MINUTE } from './rig.js';

const [OLD, NEW] = ['202512.18.0', '202601.05.0'];
const imageOf = (release: string) => `AKSUbuntu-2204gen2containerd-${release}`;
const imagesOf = (rig, pool = 'work') => rig.nodes(pool).map(({ labels }) => labels[IMAGE]);
const IMAGE = 'kubernetes.azure.com/node-image-version';

async function withPool(pool = {}, options = {}) {
  const rig = createRig(options);
  const { id } = await rig.settled(pool);
  const snapshot = () =>
    rig.aks.snapshots.createOrUpdate('demo-rg', 'kept', { location: 'eastus', creationData: { sourceResourceId: id } });
  return { ...rig, snapshot };
}

/** Two nodes, each with a pod of `web`, of which a budget keeps so many. */
async function withPods(minAvailable: number, pool = {}) {
  const clock = new VirtualClock();
  const kubernetes = new BuiltInCluster({ clock, random: Math.random });
  const rig = createRig({}, 1, { clock, kubelets: kubernetes.kubelets });
  await rig.settled({ count: 2, ...pool });
  kubernetes.apply(
    aDeployment({ name: 'web', replicas: 2, cpu: 3 }),
    aPodDisruptionBudget({ name: 'web', minAvailable }),
  );
  await clock.advance(MINUTE);
  const nodes = () => kubernetes.list('Node').filter(({ metadata }) => metadata.labels.agentpool === 'work');
  const readyPods = () => kubernetes.list('Pod').filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
  return { ...rig, kubernetes, nodes, readyPods };
}

describe('a release', () => {
  it('shows in upgrade profiles and reaches new pools, but not a pool that grows', async () => {
    const rig = await withPool();
    rig.azure.releaseImage(NEW);
    await rig.change({ count: 2 });
    await rig.put({}, {}, 'fresh');
    await rig.clock.advance(60 * MINUTE);
    expect([imagesOf(rig), imagesOf(rig, 'fresh')]).toEqual([[imageOf(OLD), imageOf(OLD)], [imageOf(NEW)]]);
    expect((await rig.aks.agentPools.getUpgradeProfile(...DEMO, 'work')).latestNodeImageVersion).toBe(imageOf(NEW));
    expect(() => rig.azure.releaseImage(OLD)).toThrow('comes after');
  });

  it('reaches every pool by itself on the NodeImage channel', async () => {
    const rig = await withPool({}, { nodeOSUpgradeChannel: 'NodeImage' });
    rig.azure.releaseImage(NEW);
    await rig.clock.advance(60 * MINUTE);
    expect([...imagesOf(rig), ...imagesOf(rig, 'system')]).toEqual(Array(3).fill(imageOf(NEW)));
  });

  it.each([
    ['neverJoins', [], 0],
    ['turnsNotReady', [false], 0],
    ['crashesPods', [true], 0],
    [undefined, [true], 1],
  ] as const)('with the fault %s gives Ready nodes %j and %i Ready pods', async (fault, ready, pods) => {
    const rig = await withPods(1, { count: 0 });
    rig.azure.releaseImage(NEW, { fault });
    await rig.put({}, {}, 'fresh');
    await rig.clock.advance(7 * MINUTE);
    const nodes = rig.kubernetes.list('Node').filter(({ metadata }) => metadata.labels[IMAGE] === imageOf(NEW));
    expect([nodes.map(isReady), rig.readyPods().length]).toEqual([ready, pods]);
  });
});

describe('a snapshot', () => {
  it('is listed, makes pools of its image and version after its pool is gone, and is deleted', async () => {
    const rig = await withPool();
    const { id, nodeImageVersion } = await rig.snapshot();
    await rig.aks.agentPools.delete(...DEMO, 'work').submitted();
    rig.azure.releaseImage(NEW);
    rig.cluster.upgradeControlPlane('1.34.1');
    await rig.clock.advance(5 * MINUTE);
    const pool = await rig.settled({ vmSize: 'Standard_D2as_v5', creationData: { sourceResourceId: id } });
    expect([nodeImageVersion, ...imagesOf(rig)]).toEqual([imageOf(OLD), imageOf(OLD)]);
    expect(pool.currentOrchestratorVersion).toBe('1.33.2');
    expect(await all(rig.aks.snapshots.listByResourceGroup('demo-rg'))).toMatchObject([{ id }]);
    await rig.aks.snapshots.delete('demo-rg', 'kept');
    expect(await all(rig.aks.snapshots.list())).toEqual([]);
    await expect(rig.change({ count: 2 })).rejects.toMatchObject({ code: 'SnapshotNotFound' });
  });

  it.each([
    ['VM family', { vmSize: 'Standard_E2as_v5' }],
    ['OS SKU', { osSKU: 'AzureLinux' }],
    ['Kubernetes version', { orchestratorVersion: '1.32' }],
    ['kind of image', { enableFips: true }],
  ])('makes no pool of another %s', async (what, pool) => {
    const rig = await withPool();
    const creationData = { sourceResourceId: (await rig.snapshot()).id };
    await expect(rig.put({ ...pool, creationData }, {}, 'other')).rejects.toThrow(what);
  });

  it('is not taken of a busy pool, and takes no pool backwards', async () => {
    const rig = await withPool();
    const lift = rig.cluster.holdPool('work');
    await expect(rig.snapshot()).rejects.toMatchObject({ statusCode: 409 });
    lift();
    const creationData = { sourceResourceId: (await rig.snapshot()).id };
    rig.azure.releaseImage(NEW);
    rig.cluster.upgradePool('work');
    await rig.clock.advance(15 * MINUTE);
    await expect(rig.change({ creationData })).rejects.toThrow('older');
  });
});

describe("AKS's upgrade of a pool", () => {
  it('surges, keeps budgets, holds the lock and registers the same machines anew', async () => {
    const rig = await withPods(1);
    const before = rig.nodes().map(({ metadata }) => metadata);
    const seen = { nodes: [], pods: [] };
    rig.kubernetes.onChange(() => {
      seen.nodes.push(rig.nodes().length);
      seen.pods.push(rig.readyPods().length);
    });
    rig.azure.releaseImage(NEW);
    await rig.aks.agentPools.upgradeNodeImageVersion(...DEMO, 'work').submitted();
    await expect(rig.change({})).rejects.toThrow('UpgradingNodeImageVersion');
    await rig.clock.advance(20 * MINUTE);
    expect([Math.max(...seen.nodes), Math.min(...seen.pods)]).toEqual([3, 1]);
    expect(rig.nodes().map(({ metadata }) => metadata)).toMatchObject(
      before.map(({ name, uid }) => ({ name, uid: expect.not.stringMatching(uid), labels: { [IMAGE]: imageOf(NEW) } })),
    );
    expect(await rig.get()).toMatchObject({ provisioningState: 'Succeeded', count: 2 });
  });

  it('fails on a blocked drain, keeps its surge node, and is resumed by the next update', async () => {
    const rig = await withPods(2);
    rig.azure.releaseImage(NEW);
    rig.cluster.upgradePool('work');
    await rig.clock.advance(35 * MINUTE);
    expect(await rig.get()).toMatchObject({ provisioningState: 'Failed', count: 3 });
    rig.kubernetes.delete('PodDisruptionBudget', 'web');
    await rig.change({});
    await rig.clock.advance(20 * MINUTE);
    expect(rig.nodes().map(({ metadata }) => metadata.labels[IMAGE])).toEqual(Array(3).fill(imageOf(NEW)));
  });

  it('gives a spot pool no surge', async () => {
    const rig = await withPool({ scaleSetPriority: 'Spot' });
    rig.azure.releaseImage(NEW);
    rig.azure.limitCapacity();
    rig.cluster.upgradePool('work');
    await rig.clock.advance(10 * MINUTE);
    expect(imagesOf(rig)).toEqual([imageOf(NEW)]);
  });
});

describe('a control plane upgrade', () => {
  it.each([
    [false, 'v1.33.2'],
    [true, 'v1.34.1'],
  ])('with pools: %s locks the cluster and leaves kubelets at %s', async (pools, version) => {
    const rig = await withPool();
    rig.cluster.upgradeControlPlane('1.34.1', { pools });
    await expect(rig.change({})).rejects.toThrow('Upgrading');
    await rig.clock.advance(20 * MINUTE);
    const cluster = await rig.aks.managedClusters.get(...DEMO);
    expect(cluster).toMatchObject({ provisioningState: 'Succeeded', currentKubernetesVersion: '1.34.1' });
    expect(rig.nodes()[0].kubeletVersion).toBe(version);
  });

  it.each([
    [1, '1.33.3'],
    [-1, '1.33.1'],
  ])('is no measure of new pools under a patch offset of %i', async (offset, version) => {
    const rig = createRig();
    rig.azure.behaviour.newPoolPatchOffset = offset;
    expect((await rig.settled()).currentOrchestratorVersion).toBe(version);
  });
});

it("builds a cluster's own events", () => {
  const { profile } = createRig().cluster;
  const events = [
    newKubernetesVersionEvent(profile, '1.34.1', 0),
    supportEvent(profile, 'Ending', 0),
    nodePoolRollingEvent(profile, 'work', 'Failed', 0),
  ];
  expect(events).toMatchObject(
    [
      ['NewKubernetesVersionAvailable', { latestSupportedKubernetesVersion: '1.34.1' }],
      ['ClusterSupportEnding', { kubernetesVersion: '1.33.2' }],
      ['NodePoolRollingFailed', { nodePoolName: 'work' }],
    ].map(([type, data]) => ({ topic: profile.resourceId, eventType: `Microsoft.ContainerService.${type}`, data })),
  );
});

describe('a change that is built into nodes', () => {
  const withProxy = async (rig) => {
    const cluster = await rig.aks.managedClusters.get(...DEMO);
    const httpProxyConfig = { httpProxy: 'http://proxy.test:8080/' };
    await rig.aks.managedClusters.createOrUpdate(...DEMO, { ...cluster, httpProxyConfig }).submitted();
  };

  it.each([
    ['Updating', withProxy],
    ['Updating', (rig) => rig.cluster.reimageCluster()],
    ['RotatingClusterCertificates', (rig) => rig.aks.managedClusters.rotateClusterCertificates(...DEMO).submitted()],
  ])('reimages every node while only the cluster shows %s', async (state, start) => {
    const rig = await withPods(1);
    const before = rig.nodes();
    const shown = new Set();
    rig.kubernetes.onChange(({ object, after }) => {
      if (after || !before.some(({ metadata }) => metadata.uid === object.metadata.uid)) return;
      shown.add(rig.cluster.agentPools.clusterOperation).add(rig.cluster.pools()[1].provisioningState);
    });
    await start(rig);
    await rig.clock.advance(30 * MINUTE);
    expect([...shown]).toEqual([state, 'Succeeded']);
    expect(rig.nodes().map(({ metadata }) => metadata.name)).toEqual(before.map(({ metadata }) => metadata.name));
    expect(rig.nodes().filter(({ metadata }) => before.some((old) => old.metadata.uid === metadata.uid))).toEqual([]);
    expect([rig.readyPods().length, rig.cluster.agentPools.clusterOperation]).toEqual([2, undefined]);
  });

  it('leaves a Node that a finalizer kept deleted, and Ready since its reimage', async () => {
    const rig = await withPods(1);
    const { name } = rig.nodes()[0].metadata;
    rig.kubernetes.apply({ kind: 'Node', metadata: { name, finalizers: ['example.com/hold'] } });
    rig.cluster.reimageCluster();
    await rig.clock.advance(30 * MINUTE);
    const node = rig.kubernetes.get('Node', name);
    expect(isReady(node)).toBe(true);
    expect(readySinceMs(node)).toBeGreaterThan(Date.parse(node.metadata.deletionTimestamp));
  });
});
