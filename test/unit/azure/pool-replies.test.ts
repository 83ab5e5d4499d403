import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { describe, expect, it } from '@jest/globals';
import { AgentPools } from '../../../shared/azure/agent-pools.js';
import { parseClusterFeatures } from '../../../shared/azure/cluster-features.js';
import { readManagedCluster } from '../../../shared/azure/managed-cluster.js';
import { parsePoolProfile } from '../../../shared/azure/pool-replies.js';
import { agentPoolPreviewPolicy } from '../../../shared/azure/preview.js';
import { createRig, DEMO } from '../../emulator/azure/rig.js';

const SETTINGS = { resourceGroup: DEMO[0], resourceName: DEMO[1] };
const BOUNDS = { size: 'standard_d2s_v3', minCount: 0, maxCount: 3 };

/** A cluster whose pool `work` is described with these fields. */
function describedWith(fields: object) {
  const rig = createRig();
  rig.aks.pipeline.addPolicy(agentPoolPreviewPolicy(rig.clock));
  rig.cluster.addPool('work', { count: 2, tags: { owner: 'us' } });
  const { eTag, ...spec } = { eTag: 'tag', ...fields };
  const pool = rig.cluster.agentPools.get('work');
  Object.assign(pool, { eTag, spec: { ...pool.spec, ...spec } });
  return { rig, pools: new AgentPools(rig.aks, rig, SETTINGS) };
}

describe.each([
  [{ count: undefined }, 'no count'],
  [{ count: null }, 'no count'],
  [{ count: 'two' }, 'an unfamiliar count'],
  [{ eTag: undefined }, 'no ETag'],
  [{ availabilityZones: 'auto' }, 'an unfamiliar availabilityZones'],
  [{ nodeTaints: [{ key: 'a' }] }, 'an unfamiliar nodeTaints'],
  [{ mode: 'Hosted' }, 'an unfamiliar mode'],
  [{ type: 'FlexNodes' }, 'an unfamiliar type'],
  [{ kubeletConfig: { allowedUnsafeSysctls: {}, seccompDefault: 'Unconfined' } }, 'an unfamiliar kubeletConfig'],
])('a pool with %j', (fields, doubt) => {
  it('is listed beside the others, with its tags, and not as empty', async () => {
    const { rig, pools } = describedWith(fields);
    const cluster = await readManagedCluster(rig.aks, SETTINGS);
    const listed = await pools.list();
    for (const all of [listed, cluster.pools]) {
      expect(all).toMatchObject([
        { name: 'system', doubt: undefined },
        { name: 'work', tags: { owner: 'us' } },
      ]);
      expect(all[1].count).toBeGreaterThan(0);
    }
    expect(listed[1].doubt).toBe(doubt);
    expect(parseClusterFeatures(cluster.wire).entra).toBe(true);
  });

  it('gets no write', async () => {
    const { rig, pools } = describedWith(fields);
    const pool = await pools.get('work');
    const results = await Promise.all([
      pools.setCount(pool, 0),
      pools.update(pool, 2, { labels: {}, tags: {} }),
      pools.demote(pool),
      pools.deleteMachines(pool, await pools.machines('work')),
      pools.delete(pool),
      pools.abort(pool),
      pools.upgradeImage(pool),
    ]);
    const refusal = { kind: 'Refused', failure: { message: expect.stringContaining(`work with ${doubt}`) } };
    expect(results).toMatchObject(Array(7).fill(refusal));
    expect(Object.keys(rig.azure.requests)).toEqual(['getPool', 'listMachines']);
  });
});

it('does not write back a pool with a setting that only the SDK stumbles on', async () => {
  const { rig, pools } = describedWith({ networkProfile: { allowedHostPorts: { from: 1 } } });
  expect(await pools.list()).toMatchObject([{ name: 'system' }, { name: 'work', count: 2 }]);
  expect(await pools.setCount(await pools.get('work'), 3)).toMatchObject({ kind: 'Refused' });
  expect(rig.azure.requests.putPool).toBeUndefined();
});

it('reads a cluster with a setting that the SDK stumbles on', async () => {
  const rig = createRig();
  rig.cluster.stored.properties.linuxProfile = { ssh: { publicKeys: { keyData: 'one' } } };
  await expect(rig.aks.managedClusters.get(...DEMO)).rejects.toThrow();
  expect((await readManagedCluster(rig.aks, SETTINGS)).pools).toMatchObject([{ name: 'system' }]);
});

it('reads every page of pools, past one that is unfamiliar', async () => {
  const { rig, pools } = describedWith({ availabilityZones: 'auto' });
  rig.cluster.addPool('last', { count: 0 });
  rig.azure.behaviour.pageSize.pools = 1;
  expect((await pools.list()).map(({ name }) => name)).toEqual(['system', 'work', 'last']);
});

it('gives up on a list that never ends', async () => {
  const rig = createRig();
  const endless = async (request) => {
    const bodyAsText = JSON.stringify({ value: [], nextLink: request.url.split('?')[0] });
    return {
      request,
      status: request.url.includes('api-version=2') ? 200 : 400,
      headers: createHttpHeaders(),
      bodyAsText,
    };
  };
  rig.aks.pipeline.addPolicy({ name: 'endless', sendRequest: endless }, { afterPhase: 'Sign' });
  const pools = new AgentPools(rig.aks, rig, SETTINGS);
  await expect(pools.list()).rejects.toThrow('more than 200 pages');
  await expect(pools.machines('system')).rejects.toThrow('more than 200 pages');
});

it('fails on a pool with no name, which could be any', () => {
  expect(() => parsePoolProfile({ count: 1 })).toThrow('without a name');
});

it.each([
  [{ autoscale: BOUNDS }, { autoscaled: true, count: 1, doubt: 'no count' }],
  [{ autoscale: [BOUNDS] }, { autoscaled: true, count: 1, doubt: 'no count' }],
  [{ autoscale: BOUNDS, manual: 'none' }, { autoscaled: true }],
  [
    { autoscale: [], manual: [{ count: 4 }] },
    { autoscaled: false, count: 4, doubt: undefined },
  ],
  [
    { autoscale: null, manual: [{ count: 0 }] },
    { autoscaled: false, count: 0 },
  ],
])('reads single VMs scaled by %j', (scale, expected) => {
  const fields = { type: 'VirtualMachines', count: null, enableAutoScaling: false, virtualMachinesProfile: { scale } };
  expect(parsePoolProfile({ name: 'vms', ...fields })).toMatchObject({ singleVms: true, ...expected });
});

it.each([
  [{ osType: 'windows' }, { windows: true }],
  [{ mode: 'ManagedSystem' }, { system: true }],
  [{ nodeTaints: [''] }, { taints: [] }],
  [{ nodeTaints: ['a=:NoSchedule', 'b:NoExecute'] }, { taints: ['a:NoSchedule', 'b:NoExecute'] }],
  [
    { tags: null, nodeLabels: { a: null } },
    { tags: {}, labels: { a: '' } },
  ],
])('reads %j as %j', (fields, expected) => {
  expect(parsePoolProfile({ name: 'work', count: 1, ...fields })).toMatchObject({ doubt: undefined, ...expected });
});
