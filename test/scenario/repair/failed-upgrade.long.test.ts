import { aDeployment } from '../../support/objects.js';
import { aScene, inZones, MINUTE, ON_DEMAND, ofSizes, taintKeys } from '../../support/scene.js';

const settings = {
  JOINER_SCALE_SCHEDULE: '0 */2 * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '5 */2 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '10 */2 * * * *',
};

function upgradeImage({ world, azure, ownPools }) {
  world.azure.releaseImage('202601.01.0');
  azure.upgradePool(ownPools()[0].name);
}

/** AKS finds no capacity for its surge node, so the error says nothing of an upgrade. */
async function halfUpgraded(replicas: number, start = upgradeImage) {
  const nodePool = {
    requirements: [ON_DEMAND, ofSizes('D4s_v5'), inZones('eastus-1')],
    spec: { disruption: { budgets: [{ nodes: '0', reasons: ['Drifted'] }] } },
  };
  const scene = await aScene({ nodePool, settings });
  const { world, kubernetes, ownPools } = scene;
  kubernetes.apply(aDeployment({ replicas, cpu: 3 }));
  await scene.untilRunning(replicas);
  await world.run(3 * MINUTE);
  const lift = world.azure.limitCapacity({ size: 'Standard_D4s_v5' });
  start(scene);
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

  it('is not updated when the image was to stay, as in a rotation of certificates', async () => {
    const { world, azure } = await halfUpgraded(2, ({ azure }) => azure.reimageCluster('RotatingClusterCertificates'));
    await world.run(30 * MINUTE);

    expect(azure.journal.map(({ action }) => action)).toEqual(['create']);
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
