import { aMigration } from '../../support/migration-ways-in.js';
import { MINUTE } from '../../support/scene.js';
import { aCluster } from '../disable-nap/support.js';

const WAITING = /Waiting, because the mode was set to provision-only during this workflow/;
const setMode = ({ world }, mode: string) => world.http('PUT', '/api/clusters/demo/mode', { mode });

it.each([
  { request: { type: 'adopt-pool', pool: 'apps' }, step: 'Draining/Launching' },
  { request: { type: 'enable-nap' }, step: 'Draining/Draining' },
])('provision-only cancels the disruption of a running $request.type, which goes on in active', async (row) => {
  const cluster = await aMigration(row.request);
  if (row.request.pool) cluster.azure.addPool('apps', { vmSize: 'Standard_D2s_v5', count: 2 });
  await cluster.deploy();
  const machines = cluster.azure.machines().map(({ name }) => name);
  await cluster.post();
  await cluster.untilStep(row.step);
  await setMode(cluster, 'provision-only');
  const evictions = cluster.kubernetes.evictions().length;
  await cluster.world.run(4 * MINUTE);

  expect(await cluster.run()).toMatchObject({ intent: 'run', progress: { message: expect.stringMatching(WAITING) } });
  expect([cluster.kubernetes.evictions().length, cluster.taintNodes()]).toEqual([evictions, []]);
  expect(cluster.azure.machines().map(({ name }) => name)).toEqual(expect.arrayContaining(machines));
  await setMode(cluster, 'active');
  expect((await cluster.outcome()).status).toBe('succeeded');
});

it("provision-only keeps disable-nap from the taint that starts NAP's drains", async () => {
  const cluster = await aCluster('NAP', { replicas: 1 });
  const id = await cluster.start();
  await cluster.world.run(1000);
  await setMode(cluster, 'provision-only');
  await cluster.until(id, ({ progress }) => WAITING.test(progress?.message));
  await cluster.world.run(MINUTE);

  expect([cluster.spec().template.spec.taints, cluster.kubernetes.evictions()]).toEqual([undefined, []]);
  await setMode(cluster, 'active');
  expect((await cluster.outcome(id)).status).toBe('succeeded');
});

it('provision-only ends a running drain, and its node keeps its pod', async () => {
  const cluster = await aCluster('Joiner', { replicas: 1 });
  const node = cluster.nodes()[0].metadata.name;
  await cluster.world.run(MINUTE);
  const id = await cluster.start({ type: 'drain', node });
  await cluster.until(id, ({ state }) => state.moved);
  await setMode(cluster, 'provision-only');

  expect((await cluster.outcome(id)).error).toMatch(/was cancelled, because the mode was set to provision-only/);
  expect([cluster.running()[0].spec.nodeName, cluster.kubernetes.evictions()]).toEqual([node, []]);
});
