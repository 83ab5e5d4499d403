import { createWorld, type World, type WorldOptions } from '../../../emulator/world.js';
import { aDeployment, aNodeClass, aNodePool } from '../../support/objects.js';

const MINUTE = 60_000;
const worlds: World[] = [];
afterEach(() => Promise.all(worlds.splice(0).map((world) => world.stop())));

async function start(options?: WorldOptions) {
  const world = await createWorld(options);
  worlds.push(world);
  return world;
}

async function scaleUp(world: World) {
  const { kubernetes, azure } = world.cluster();
  kubernetes.apply(aNodePool(), aNodeClass(), aDeployment({ replicas: 10, cpu: 2 }));
  await world.run(1000);
  await world.publish({ eventType: 'Joiner.Scale.Requested' });
  await world.runUntil(() => kubernetes.pendingPods().length === 0, 15 * MINUTE);
  return { atMs: world.clock.nowMs(), journal: azure.journal, machines: azure.machines() };
}

it('replays a run from its seed', async () => {
  const first = await scaleUp(await start({ seed: 3 }));
  expect(first.machines).not.toEqual([]);
  expect(await scaleUp(await start({ seed: 3 }))).toEqual(first);
  expect(await scaleUp(await start({ seed: 4 }))).not.toEqual(first);
});

it('answers the API, also after a crash', async () => {
  const world = await start({ clusters: [{ name: 'east' }, { name: 'west', subscriptionId: 'other' }] });
  await world.restartHost();
  const replies = await Promise.all(
    ['east', 'west', 'north'].map((name) => world.http('GET', `/api/clusters/${name}`)),
  );
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 404]);
  expect(replies[1].body).toMatchObject({ name: 'west' });
});

it('throws when what it waits for does not happen in time', async () => {
  const world = await start();
  const startMs = world.clock.nowMs();
  await expect(world.runUntil(() => false, 2500)).rejects.toThrow('Not met within 2.5 virtual seconds');
  expect(world.clock.nowMs() - startMs).toBe(2500);
});
