import { aDeployment, aNodePool } from '../../support/objects.js';
import { aScene, inZones, MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';

it('repairs a Failed pool in observe, but only once a deleted node has to leave it', async () => {
  const nodePool = { requirements: [ON_DEMAND, ofSizes('D4s_v5'), inZones('eastus-1')] };
  const { world, kubernetes, azure, nodes, ownPools, untilRunning } = await aScene({ nodePool });
  kubernetes.apply(aDeployment({ replicas: 2, cpu: 3 }));
  await untilRunning(2);
  await world.run(MINUTE);
  world.azure.limitCapacity({ size: 'Standard_D4s_v5' });
  kubernetes.scale('web', 3);
  await world.runUntil(() => ownPools()[0].count === 3, MINUTE);
  kubernetes.apply(aNodePool({ ...nodePool, annotations: { 'joiner/mode': 'observe' } }));
  await world.run(5 * MINUTE);
  expect(ownPools()[0].provisioningState).toBe('Failed');

  const [leaving, staying] = nodes().map(({ metadata }) => metadata.name);
  kubernetes.scale('web', 0);
  kubernetes.delete('Node', leaving);
  await world.runUntil(() => !kubernetes.get('Node', leaving), 25 * MINUTE);

  expect(azure.machines().map(({ name }) => name)).toEqual([staying]);
  expect(ownPools()[0]).toMatchObject({ provisioningState: 'Succeeded', count: 1 });
});
