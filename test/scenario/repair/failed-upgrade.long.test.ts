import { aDeployment } from '../../support/objects.js';
import { aScene, inZones, MINUTE, ON_DEMAND, ofSizes, taintKeys } from '../../support/scene.js';

const settings = {
  JOINER_SCALE_SCHEDULE: '0 */2 * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '5 */2 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '10 */2 * * * *',
};

/** AKS finds no capacity for its surge node, so the error says nothing of an upgrade. */
async function halfUpgraded(replicas: number) {
  const nodePool = {
    requirements: [ON_DEMAND, ofSizes('D4s_v5'), inZones('eastus-1')],
    spec: { disruption: { budgets: [{ nodes: '0', reasons: ['Drifted'] }] } },
  };
  const scene = await aScene({ nodePool, settings });
  const { world, kubernetes, azure, ownPools } = scene;
  kubernetes.apply(aDeployment({ replicas, cpu: 3 }));
  await scene.untilRunning(replicas);
  await world.run(MINUTE);
  const lift = world.azure.limitCapacity({ size: 'Standard_D4s_v5' });
  world.azure.releaseImage('202601.01.0');
  azure.upgradePool(ownPools()[0].name);
  await world.runUntil(() => ownPools()[0].provisioningState === 'Failed', 5 * MINUTE);
  lift();
  return scene;
}

describe("a pool in which AKS's upgrade has failed", () => {
  it('is not updated, and is deleted whole once all its nodes are drained', async () => {
    const { world, kubernetes, azure, ownPools } = await halfUpgraded(1);
    await world.run(6 * MINUTE);
    kubernetes.scale('web', 0);
    await world.runUntil(() => ownPools().length === 0, 8 * MINUTE);

    expect(azure.journal.map(({ action }) => action)).toEqual(['create', 'delete']);
  });

  it('keeps its nodes, and says why, while it has several', async () => {
    const { world, kubernetes, nodes, events } = await halfUpgraded(2);
    await world.publish({ eventType: 'Joiner.NodeImage.Released' });
    kubernetes.scale('web', 1);
    await world.run(6 * MINUTE);

    expect(events('Disrupting')).toEqual([]);
    expect(nodes().map(taintKeys)).toEqual([[], []]);
    const idle = nodes().find(({ metadata }) => kubernetes.podsOn(metadata.name).length === 0);
    const { body } = await world.http('GET', `/api/clusters/demo/nodes/${idle.metadata.name}`);
    expect(body.stays.map(({ code }) => code)).toEqual(['UpgradeFailed', 'UpgradeFailed']);
  });
});
