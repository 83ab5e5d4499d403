import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE, SECOND } from '../../support/scene.js';

const WORKFLOWS = '/api/clusters/demo/workflows';
const NO_TIMER = { JOINER_SCALE_SCHEDULE: '0 0 0 1 1 *' };

it('answers health without a key, and nothing else', async () => {
  const { world } = await aScene();
  const get = (path: string) => world.http('GET', path, undefined, { 'x-functions-key': '' });

  expect(await get('/api/health')).toMatchObject({ status: 200, body: { status: 'ok' } });
  for (const path of ['/api/clusters', '/api/clusters/demo', `${WORKFLOWS}/x`])
    expect((await get(path)).status).toBe(401);
});

it('runs a workflow from running to succeeded', async () => {
  const { world, kubernetes, untilRunning } = await aScene({ settings: NO_TIMER });
  kubernetes.apply(aDeployment());
  await world.run(SECOND);
  const { status, body } = await world.http('POST', WORKFLOWS, { type: 'provision' });
  const read = async () => (await world.http('GET', `${WORKFLOWS}/${body.id}`)).body;

  expect([status, (await read()).status]).toEqual([202, 'running']);
  await untilRunning(1);
  await world.run(MINUTE);
  expect(await read()).toMatchObject({ status: 'succeeded', result: { launches: [{ nodes: [expect.any(String)] }] } });
  expect((await world.http('GET', '/api/clusters/demo')).body).toMatchObject({
    mode: 'active',
    nodes: 1,
    pendingPods: 0,
  });
});

it('answers a dry run with the plan and what blocks it', async () => {
  const { world, kubernetes, azure } = await aScene({ clusters: [{ name: 'demo', mode: 'observe' }] });
  kubernetes.apply(aDeployment({ replicas: 2 }));
  await world.run(SECOND);
  const { status, body } = await world.http('POST', WORKFLOWS, { type: 'provision', dryRun: true });

  expect([status, body.launch[0].pods.length, body.blockers]).toEqual([200, 2, ["the cluster's mode is observe"]]);
  expect(body.hourlyCost.after).toBe(body.launch[0].hourlyCost);
  expect(azure.journal).toEqual([]);
});

it.each([
  ['GET', '/api/clusters/nope', undefined, 404, /nope/],
  ['GET', `${WORKFLOWS}/nope`, undefined, 404, /nope/],
  ['GET', `${WORKFLOWS}/a%3Fb%2F..`, undefined, 404, /no workflow/],
  ['POST', WORKFLOWS, '{', 400, /not JSON/],
  ['POST', WORKFLOWS, { type: 'explode' }, 400, /type: .*provision/],
  ['POST', WORKFLOWS, { type: 'provision', dryrun: true }, 400, /dryrun/],
  ['POST', WORKFLOWS, ' '.repeat(70_000), 413, /larger/],
])('answers %s %s with a problem (%#)', async (method, path, body, status, detail) => {
  const { world } = await aScene();

  expect(await world.http(method, path, body)).toMatchObject({
    status,
    headers: { 'content-type': 'application/problem+json' },
    body: { status, detail: expect.stringMatching(detail) },
  });
});

it("does not show one cluster's workflow under another", async () => {
  const { world } = await aScene({ clusters: [{ name: 'demo' }, { name: 'other' }] });
  const { body } = await world.http('POST', WORKFLOWS, { type: 'provision' });
  await world.run(MINUTE);

  expect((await world.http('GET', `/api/clusters/other/workflows/${body.id}`)).status).toBe(404);
});
