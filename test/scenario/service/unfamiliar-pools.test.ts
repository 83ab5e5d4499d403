import { expect, it } from '@jest/globals';
import { aDeployment } from '../../support/objects.js';
import { aScene, inZones, MINUTE, ON_DEMAND, ofSizes, taintKeys } from '../../support/scene.js';

const CLUSTER = '/api/clusters/demo';

it('keeps the machines of its own pool while that cannot be read, launches elsewhere, and then carries on', async () => {
  const nodePool = { requirements: [ON_DEMAND, ofSizes('D2s_v5'), inZones('eastus-1')] };
  const { world, azure, kubernetes, ownPools, nodes, untilRunning } = await aScene({ nodePool });
  kubernetes.apply(aDeployment({ replicas: 1, cpu: 1.5 }));
  await untilRunning(1);
  await world.run(MINUTE);
  const [{ name, machines }] = ownPools();
  const { spec } = azure.agentPools.get(name);
  const writes = () => azure.journal.filter(({ pool }) => pool === name).map(({ action }) => action);
  spec.count = undefined;

  kubernetes.scale('web', 2);
  await untilRunning(2, 4 * MINUTE);
  kubernetes.scale('web', 0);
  await world.runUntil(() => nodes().length === 1, 15 * MINUTE);
  await world.run(3 * MINUTE);

  expect(writes()).toEqual(['create']);
  expect(nodes().map((node) => [node.metadata.name, taintKeys(node)])).toEqual([[machines[0], []]]);
  expect((await world.http('GET', CLUSTER)).body.warnings).toContainEqual(
    expect.stringMatching(`${name} with no count`),
  );
  const { stays } = (await world.http('GET', `${CLUSTER}/nodes/${machines[0]}`)).body;
  expect(stays.map(({ code }) => code)).toContain('PoolUnreadable');

  spec.count = 1;
  await world.runUntil(() => nodes().length === 0, 15 * MINUTE);
});

const besideAutoscaledVms = async (cluster = {}) => {
  const scene = await aScene({ clusters: [{ name: 'demo', virtualMachinesPool: 'autoscaled', ...cluster }] });
  scene.kubernetes.apply(aDeployment({ replicas: 1 }));
  return scene;
};

it('stands down beside an autoscaled pool of single VMs, and will not adopt it', async () => {
  const { world, azure } = await besideAutoscaledVms();
  await world.run(MINUTE);
  expect(JSON.stringify((await world.http('GET', CLUSTER)).body)).toContain('vms has the cluster autoscaler on');
  expect(JSON.stringify((await world.http('GET', `${CLUSTER}/preflight`)).body)).toContain('autoscaler is on for vms');

  const adoption = await world.http('POST', `${CLUSTER}/workflows`, { type: 'adopt-pool', pool: 'vms' });
  expect(adoption.status).toBe(409);
  expect(JSON.stringify(adoption.body)).toMatch(/type VirtualMachines.*--disable-cluster-autoscaler/);
  expect(azure.journal).toEqual([]);
});

it('provisions beside it once the autoscaler is accepted', async () => {
  const { untilRunning, ownPools } = await besideAutoscaledVms({ acceptAutoscaler: true });
  await untilRunning(1);
  expect(ownPools()).toHaveLength(1);
});
