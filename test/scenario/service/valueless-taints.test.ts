import { expect, it } from '@jest/globals';
import { aDeployment } from '../../support/objects.js';
import { aScene, inZones, MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';

async function aTaintedNode() {
  const scene = await aScene({
    nodePool: {
      requirements: [ON_DEMAND, ofSizes('D2s_v5'), inZones('eastus-1')],
      taints: [{ key: 'batch', effect: 'NoSchedule' }],
    },
  });
  scene.kubernetes.apply(aDeployment({ replicas: 1, cpu: 1.5, tolerations: [{ key: 'batch', operator: 'Exists' }] }));
  await scene.untilRunning(1);
  return scene;
}

it('sends a taint with no value as key=:effect, under the key and hash that earlier releases gave', async () => {
  const { ownPools, nodes } = await aTaintedNode();
  expect(ownPools()).toMatchObject([{ nodeTaints: ['batch=:NoSchedule'], tags: { 'joiner-key': 't2ulllxp3wrs' } }]);
  expect(nodes()).toMatchObject([
    {
      metadata: { annotations: { 'joiner/template-hash': '1:nh5eg79uui2g' } },
      spec: { taints: [{ key: 'batch', effect: 'NoSchedule' }] },
    },
  ]);
});

it('grows a pool that shows the short form, and replaces none of its nodes', async () => {
  const { world, azure, kubernetes, ownPools, untilRunning, events } = await aTaintedNode();
  await world.run(MINUTE);
  const [{ name, machines }] = ownPools();
  azure.agentPools.get(name).spec.nodeTaints = ['batch:NoSchedule'];
  kubernetes.scale('web', 2);
  await untilRunning(2);
  await world.run(2 * MINUTE);

  expect(ownPools()).toMatchObject([{ name, count: 2, machines: expect.arrayContaining(machines) }]);
  expect(events('Disrupting')).toEqual([]);
});
