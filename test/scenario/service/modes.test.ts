import { aDeployment, aNodeClass, aNodePool } from '../../support/objects.js';
import { aScene, MINUTE, ON_DEMAND, type Scene, SECOND, viewOf } from '../../support/scene.js';

const AUTOSCALED = { enableAutoScaling: true, minCount: 0, maxCount: 3, count: 0 };

describe('modes', () => {
  it('observe reports what it would launch, and launches nothing', async () => {
    const { world, kubernetes, azure, events } = await aScene({ clusters: [{ name: 'demo', mode: 'observe' }] });
    kubernetes.apply(aDeployment());
    await world.run(5 * MINUTE);

    expect(azure.journal).toEqual([]);
    expect(events('WouldLaunch')[0].message).toMatch(/Would launch 1 x Standard_.* mode is observe/);
  });

  it('an observed NodePool leaves its pods to the others', async () => {
    const { kubernetes, untilRunning, nodes } = await aScene({
      nodePool: { weight: 50, annotations: { 'joiner/mode': 'observe' } },
    });
    kubernetes.apply(aNodePool({ name: 'other', requirements: [ON_DEMAND] }), aDeployment());
    await untilRunning(1);

    expect(nodes().map(({ metadata }) => metadata.labels['karpenter.sh/nodepool'])).toEqual(['other']);
  });

  it('a launch that is already decided stops when the mode narrows', async () => {
    const { world, kubernetes, azure, events } = await aScene();
    const lift = azure.holdCluster();
    kubernetes.apply(aDeployment());
    await world.run(MINUTE);
    kubernetes.apply(aNodePool({ annotations: { 'joiner/mode': 'observe' } }));
    lift();
    await world.run(5 * MINUTE);

    expect(azure.journal).toEqual([]);
    expect(events('LaunchWithdrawn')).toHaveLength(1);
  });
});

describe('beside another provisioner', () => {
  const karpenterLease = ({ world, kubernetes }: Scene) =>
    kubernetes.apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: 'karpenter-leader-election', namespace: 'kube-system' },
      spec: { renewTime: new Date(world.clock.nowMs()).toISOString().replace('Z', '000Z') },
    });

  it.each([
    ['managed node auto-provisioning', ({ azure }: Scene) => Object.assign(azure, { napEnabled: true })],
    ['Karpenter', karpenterLease],
    [
      '"staging"',
      ({ azure }: Scene) => azure.addPool('theirs', { count: 0, tags: { 'joiner-installation': 'staging' } }),
    ],
    ['cluster autoscaler', ({ azure }: Scene) => azure.addPool('auto', AUTOSCALED)],
  ])('Joiner stands down and names %s', async (name, arrange) => {
    const scene = await aScene();
    arrange(scene);
    scene.kubernetes.apply(aDeployment());
    await scene.world.run(2 * MINUTE);

    expect(scene.azure.journal).toEqual([]);
    expect(scene.events('StandingDown')[0]).toMatchObject({ type: 'Warning', message: expect.stringContaining(name) });
    expect((await scene.world.http('GET', '/api/clusters/demo')).body).toMatchObject({
      mode: 'observe',
      configuredMode: 'active',
    });
  });

  it('a tainted System pool may autoscale', async () => {
    const { kubernetes, azure, untilRunning } = await aScene();
    azure.addPool('addons', {
      ...AUTOSCALED,
      minCount: 1,
      count: 1,
      mode: 'System',
      nodeTaints: ['CriticalAddonsOnly=true:NoSchedule'],
    });
    kubernetes.apply(aDeployment());
    await untilRunning(1);

    expect(azure.journal).toHaveLength(1);
  });
});

describe('several clusters', () => {
  it('in different subscriptions are served while one of them hangs', async () => {
    const clusters = [{ name: 'east' }, { name: 'west', subscriptionId: '00000000-0000-0000-0000-000000000002' }];
    const { world } = await aScene({ clusters });
    world.cluster('east').takeDown('hanging');
    const west = viewOf(world, 'west');
    west.kubernetes.apply(aNodeClass(), aNodePool(), aDeployment());

    await world.runUntil(() => west.azure.journal.length === 1, 15 * SECOND);
    await west.untilRunning(1);
    const { body } = await world.http('GET', '/api/clusters');
    expect(body.clusters.map(({ name, reachable }) => [name, reachable])).toEqual([
      ['east', false],
      ['west', true],
    ]);
  });
});

it('forgets a mode that was set over other settings, so that changing those back does not revive it', async () => {
  const { world } = await aScene();
  const mode = { value: 'active', over: 'observe', setAtMs: 0 };
  await world.store.overwrite('clusters/demo/control.json', JSON.stringify({ formatVersion: 1, mode }));
  await world.run(20_000);

  expect(JSON.parse((await world.store.read('clusters/demo/control.json')).text)).toEqual({ formatVersion: 1 });
});
