import { expect, it } from '@jest/globals';
import { loadAll } from 'js-yaml';
import { aMigration } from '../../support/migration-ways-in.js';
import { aPod, clusterOf } from '../../support/objects.js';

const REQUEST = { type: 'adopt-pool', pool: 'apps' };
const AUTOSCALED = { enableAutoScaling: true, minCount: 1, maxCount: 5, vmSize: 'Standard_D2s_v5' };

const objectsIn = (yaml: string) => loadAll(yaml);
const codesOf = ({ blockers }) => blockers.map((blocker) => blocker.split(':')[0]);

async function withAutoscaledPool(pool = {}, pod = {}, options = {}) {
  const cluster = await aMigration(REQUEST, options);
  cluster.azure.addPool('apps', { ...AUTOSCALED, count: 2, ...pool });
  await cluster.deploy(pod);
  return { ...cluster, pool: () => cluster.azure.pools().find(({ name }) => name === 'apps') };
}

it('moves the pods to the printed NodePool and leaves the pool empty, though the host is killed at every step', async () => {
  const cluster = await withAutoscaledPool({ nodeLabels: { team: 'shop' } }, { nodeSelector: { team: 'shop' } });
  const dryRun = await cluster.dryRun();
  expect(codesOf(dryRun)).toEqual(['NoNodePool']);
  expect(dryRun).toMatchObject({ launch: [{ nodePool: 'apps' }, { nodePool: 'apps' }], unschedulable: [] });
  expect((await cluster.post()).status).toBe(409);

  cluster.kubernetes.apply(...objectsIn(dryRun.manifests));
  expect((await cluster.post()).status).toBe(202);
  expect(await cluster.killAtEveryStep()).toEqual(
    expect.arrayContaining(['TakingOver', 'Draining/Launching', 'Draining/Draining', 'Draining/Deleting']),
  );
  expect(await cluster.outcome()).toMatchObject({
    status: 'succeeded',
    result: { drained: 2, autoscaler: { minCount: 1, maxCount: 5 } },
  });
  expect(cluster.pool()).toMatchObject({ count: 0, enableAutoScaling: false, nodeLabels: { team: 'shop' } });
  expect(cluster.nodes()).toHaveLength(2);
  expect(cluster.running()).toHaveLength(2);
  expect(cluster.seen.fewestRunning).toBeGreaterThanOrEqual(1);

  await cluster.post();
  expect((await cluster.outcome()).result.message).toMatch(/^Nothing to do/);
}, 60_000);

it.each(['Requested', 'TakingOver', 'Draining/Launching', 'Draining/Draining', 'Draining/Deleting'])(
  'cancelled at %s, returns the pool to the autoscaler with its bounds',
  async (step) => {
    const cluster = await withAutoscaledPool({ minCount: 2 });
    await cluster.post();
    if (step !== 'Requested') await cluster.untilStep(step);
    await cluster.steer('cancel');

    expect((await cluster.outcome()).status).toBe('cancelled');
    expect(cluster.pool()).toMatchObject({ enableAutoScaling: true, minCount: 2, maxCount: 5, count: 2 });
    await cluster.untilRunning(2);
    expect(cluster.taintNodes()).toEqual([]);
    expect(cluster.seen.fewestRunning).toBeGreaterThanOrEqual(1);
  },
  60_000,
);

it('lists what is in the way, and accepts nothing that would leave the cluster without a scaler', async () => {
  const observed = { clusters: [{ name: 'demo', mode: 'observe' }] };
  const cluster = await withAutoscaledPool({}, { nodeSelector: { agentpool: 'apps' } }, observed);
  cluster.azure.addPool('batch', { ...AUTOSCALED, minCount: 0, count: 0 });
  cluster.kubernetes.apply(aPod({ name: 'bare' }));
  await cluster.untilRunning(3);
  await cluster.world.run(30_000);

  const codes = ['Mode', 'Rival', 'SelectsPoolName', 'BarePod'];
  expect(codesOf(await cluster.dryRun())).toEqual(codes);
  expect(codesOf(await cluster.dryRun({ accept: codes }))).toEqual(['Mode', 'Rival']);
  expect((await cluster.dryRun({ pool: 'system' })).blockers).toEqual([expect.stringMatching(/is a System pool/)]);
  expect((await cluster.dryRun({ pool: 'typo' })).blockers).toEqual(['Pool: The cluster has no agent pool typo']);
  expect((await cluster.post({ pool: '../apps' })).status).toBe(400);
  expect(cluster.azure.journal).toEqual([]);
});

it('prints manifests that keep the settings of a pool, and that parse without a warning', async () => {
  const cluster = await aMigration(REQUEST);
  const kubeletConfig = { cpuManagerPolicy: 'static', cpuCfsQuota: false, containerLogMaxSizeMB: 20, podMaxPids: 900 };
  const sysctls = { netIpv4TcpkeepaliveIntvl: 30, netIpv4IpLocalPortRange: '2000 60000', vmMaxMapCount: 262_144 };
  cluster.azure.addPool('apps', {
    ...AUTOSCALED,
    count: 1,
    availabilityZones: ['2', '1'],
    scaleSetPriority: 'Spot',
    spotMaxPrice: 0.07,
    osSKU: 'AzureLinux',
    maxPods: 40,
    osDiskSizeGB: 64,
    nodeLabels: { canary: 'no', shard: '010' },
    nodeTaints: ['team=shop:NoSchedule', 'slow:PreferNoSchedule'],
    tags: { owner: 'shop' },
    kubeletConfig,
    linuxOSConfig: { sysctls, transparentHugePageEnabled: 'never' },
  });
  const { manifests } = await cluster.dryRun();
  const { nodePools, nodeClasses, problems } = clusterOf(...objectsIn(manifests));

  expect(problems).toEqual([]);
  // kubectl reads YAML 1.1, where a bare `no` is false.
  expect(manifests).toContain('canary: "no"');
  expect(nodePools).toMatchObject([
    {
      labels: { canary: 'no', shard: '010' },
      taints: [
        { key: 'team', value: 'shop', effect: 'NoSchedule' },
        { key: 'slow', value: '', effect: 'PreferNoSchedule' },
      ],
      requirements: [{ values: ['Standard_D2s_v5'] }, { values: ['spot'] }, { values: ['eastus-1', 'eastus-2'] }],
      limits: { cpu: 10_000 },
      minNodes: 1,
      spotMaxPrice: 0.07,
    },
  ]);
  expect(nodeClasses).toMatchObject([
    {
      imageFamily: 'AzureLinux',
      maxPods: 40,
      osDiskSizeGiB: 64,
      tags: { owner: 'shop' },
      kubelet: kubeletConfig,
      linuxOs: { sysctls, transparentHugePageEnabled: 'never' },
    },
  ]);
});

it('pauses when something turns the autoscaler on again, and takes the pool anew when resumed', async () => {
  const cluster = await withAutoscaledPool();
  await cluster.post();
  await cluster.untilStep('Draining/Launching');
  const pool = cluster.azure.agentPools.byName.get('apps');
  pool.spec = { ...pool.spec, ...AUTOSCALED, maxCount: 9 };
  await cluster.until(({ intent }) => intent === 'pause');
  expect((await cluster.run()).pausedBecause).toMatch(/turned the autoscaler of apps on again/);
  expect(cluster.pool().count).toBe(2);

  await cluster.steer('resume');
  expect(await cluster.outcome()).toMatchObject({ status: 'succeeded', result: { autoscaler: { maxCount: 9 } } });
  expect(cluster.running()).toHaveLength(2);
}, 60_000);
