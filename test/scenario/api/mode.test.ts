import { aDeployment } from '../../support/objects.js';
import { aScene, SECOND } from '../../support/scene.js';
import { clientOf, DEMO, NO_TIMERS } from './support.js';

it('explains a pod that observe withholds, and launches for it once the mode is set', async () => {
  const { world, kubernetes, ownPools } = await aScene({ clusters: [{ name: 'demo', mode: 'observe' }] });
  const call = clientOf(world);
  const pending = async () => (await call('GET', `${DEMO}/pods`)).body.pods;
  kubernetes.apply(aDeployment());
  await world.run(SECOND);
  expect(await pending()).toMatchObject([
    { state: 'WouldLaunch', summary: expect.stringMatching(/would launch .* but the cluster's mode is observe/) },
  ]);

  expect((await call('PUT', `${DEMO}/mode`, { mode: 'active' })).body).toEqual({ mode: 'active', clusters: ['demo'] });
  expect((await call('GET', DEMO)).body).toMatchObject({
    mode: 'active',
    deployedMode: 'observe',
    modeSet: { mode: 'active', by: 'function key' },
  });
  await world.runUntil(() => ownPools().length > 0, 30 * SECOND);
  await world.run(4 * SECOND);
  expect(await pending()).toMatchObject([
    { state: 'NodeOnItsWay', onItsWay: { nodePool: 'default', size: ownPools()[0].vmSize, capacityType: 'on-demand' } },
  ]);
});

it('sets the mode of every cluster, one that does not answer included', async () => {
  const { world } = await aScene({ settings: NO_TIMERS, clusters: [{ name: 'demo' }, { name: 'other' }] });
  const call = clientOf(world);
  world.cluster('demo').takeDown();

  expect((await call('PUT', '/api/mode', { mode: 'observe' })).body.clusters).toEqual(['demo', 'other']);
  expect((await call('GET', '/api/clusters')).body.clusters).toMatchObject([
    { reachable: false, configuredMode: 'observe', deployedMode: 'active' },
    { reachable: true, mode: 'observe' },
  ]);
  expect((await call('GET', `${DEMO}/decisions`)).body.decisions).toMatchObject([{ reason: 'ModeSet' }]);
});
