import { z } from 'zod';
import { ROUTES } from '../../../functions/http/table.js';
import { LONG_WORKFLOW_TYPES } from '../../../shared/work.js';
import { aDeployment, aPod } from '../../support/objects.js';
import { aScene, SECOND } from '../../support/scene.js';
import { aFleet } from '../../support/upgrade.js';
import { clientOf, DEMO, NO_TIMERS, urlOf } from './support.js';

it('needs the key on every route but health and the page', async () => {
  const { world } = await aScene({ settings: NO_TIMERS });
  const open = [];
  for (const route of [...ROUTES, { method: 'GET', path: 'dashboard' }]) {
    // Straight to the host, since the page is bundled in real time.
    const url = new URL(urlOf(route), 'https://joiner.test');
    const { status } = await world.host.handle({ method: route.method, url, headers: {}, body: '' });
    if (status !== 401) open.push([route.path, status]);
  }

  expect(open).toEqual([
    ['health', 200],
    ['dashboard', 200],
  ]);
});

it('describes a working cluster as its schemas say', async () => {
  const { world, kubernetes, original, running } = await aFleet(1, { nodePool: { limits: { cpu: 2 } } });
  const call = clientOf(world);
  const get = async (path: string) => (await call('GET', DEMO + path)).body;
  const [node] = original.filter((name) => name.startsWith('aks-j'));
  const pod = `default/${running()[0].metadata.name}`;
  kubernetes.apply(aDeployment({ name: 'big', replicas: 2, cpu: 100 }));
  await world.run(45 * SECOND);

  expect((await call('GET', '/api/health')).body).toEqual({ status: 'ok' });
  expect((await call('GET', '/api/clusters')).body.clusters).toMatchObject([{ name: 'demo', mode: 'active' }]);
  expect(await get('')).toMatchObject({ nodes: 1, pendingPods: 2, lastDecision: { blockers: [] } });
  expect((await get('/nodes')).nodes).toMatchObject([
    { name: node, owned: true, state: 'Ready', size: 'Standard_D2s_v5', hourlyCost: (await get('')).hourlyCost },
    { owned: false, system: true },
    { owned: false, system: true },
  ]);
  expect(await get(`/nodes/${node}`)).toMatchObject({
    bought: expect.stringContaining('web'),
    pods: expect.arrayContaining([pod]),
    summary: expect.stringMatching(/^It stays: ./),
  });
  expect((await get('/nodepools')).nodePools).toMatchObject([{ nodes: 1, limits: { cpu: '2' } }]);
  expect(await get('/pods?limit=1')).toMatchObject({ total: 2, pods: [{ state: 'Unschedulable' }] });
  expect(await get(`/pods/${pod}`)).toMatchObject({ state: 'Placed', node });
  const first = await get('/decisions?limit=1');
  expect((await get(`/decisions?limit=1&cursor=${first.next}`)).decisions[0].id).not.toBe(first.decisions[0].id);
  const report = await get('/report');
  expect(Date.parse(report.to) - Date.parse(report.from)).toBe(24 * 3600 * SECOND);
  expect((await get('/preflight')).joiner.checks).not.toEqual([]);
  const provision = (await get('/workflows')).workflows.findLast(({ type }) => type === 'provision');
  expect(await get(`/workflows/${provision.id}`)).toMatchObject({ id: provision.id, status: 'succeeded' });
  for (const type of ['provision', 'consolidate', 'housekeep', 'upgrade']) {
    expect((await call('POST', `${DEMO}/workflows`, { type, dryRun: true })).status).toBe(200);
  }
});

it('lists no agent pools for a dashboard that polls, and shares one snapshot among its routes', async () => {
  const { world } = await aScene({ settings: NO_TIMERS });
  await world.http('GET', DEMO);
  await world.run(5 * SECOND);
  const read = world.store.read.bind(world.store);
  const keys = [];
  world.store.read = (key) => {
    keys.push(key);
    return read(key);
  };
  const before = { ...world.azure.requests };
  await Promise.all(['', '/nodes', '/nodepools', '/pods'].map((path) => world.http('GET', DEMO + path)));

  expect(keys.filter((key) => key.endsWith('ledger.json'))).toHaveLength(1);
  expect(world.azure.requests).toEqual(before);
});

it('says why it buys nothing for a pod that is not waiting for a node', async () => {
  const { world, kubernetes } = await aScene({ settings: NO_TIMERS });
  const explain = async (name: string) => (await clientOf(world)('GET', `${DEMO}/pods/default/${name}`)).body;
  kubernetes.apply(
    aPod({ name: 'gated', spec: { schedulingGates: [{ name: 'quota' }] } }),
    aPod({ name: 'batch', spec: { schedulerName: 'volcano' } }),
  );

  expect(await explain('gated')).toMatchObject({ state: 'NotWaiting', reasons: [{ code: 'Gated' }] });
  expect(await explain('batch')).toMatchObject({ state: 'NotWaiting', summary: expect.stringContaining('volcano') });
});

it('refuses bad requests with the cause, and starts nothing', async () => {
  const { world, kubernetes } = await aScene({ settings: NO_TIMERS });
  const call = clientOf(world);
  const system = kubernetes.list('Node')[0].metadata.name;
  const cases = [
    ['PUT', '/mode', { mode: 'off' }, 400, /mode: .*observe/],
    ['PUT', '/mode', undefined, 400, /mode: /],
    ['PUT', '/mode', ' '.repeat(70_000), 413, /larger/],
    ['POST', '/workflows', [], 400, /body: .*object/],
    ['POST', '/workflows', { type: 'upgrade', force: 'yes' }, 400, /force: /],
    ['POST', '/workflows?dryRun=true', { type: 'consolidate' }, 400, /query: .*dryRun/],
    ['POST', '/workflows/x/cancel', { dryRun: true }, 400, /dryRun/],
    ['POST', '/workflows/x/cancel', undefined, 404, /no long workflow "x"/],
    ['POST', `/nodes/${system}/drain`, { dryrun: true }, 400, /dryrun/],
    ['POST', `/nodes/${system}/drain`, undefined, 409, /not one of Joiner's/],
    ['POST', '/nodes/nope/drain', undefined, 404, /no node "nope"/],
    ['GET', '/nodes/nope', undefined, 404, /no node "nope"/],
    ['GET', '/pods/shop/nope', undefined, 404, /no pod "shop\/nope"/],
    ['GET', '/pods?limit=0', undefined, 400, /limit: /],
    ['GET', '/decisions?cursor=abc', undefined, 400, /^cursor: expected/],
    ['GET', '/report?from=yesterday', undefined, 400, /from: expected a date/],
    ['GET', '/report?from=2026-02-01&to=2026-01-01', undefined, 400, /from: .*before/],
    ['GET', '/report?from=2001-01-01', undefined, 400, /at most/],
  ];
  for (const [method, path, body, status, detail] of cases) {
    expect([path, (await call(method, DEMO + path, body)).body]).toMatchObject([
      path,
      { status, detail: expect.stringMatching(detail) },
    ]);
  }

  expect((await call('GET', `${DEMO}/workflows`)).body.workflows).toEqual([]);
  expect((await call('GET', `${DEMO}/decisions`)).body.decisions).toEqual([]);
});

it("lists a cluster's workflows, and not another's", async () => {
  const { world } = await aScene({ settings: NO_TIMERS, clusters: [{ name: 'demo' }, { name: 'other' }] });
  const call = clientOf(world);
  const { id } = (await call('POST', `${DEMO}/workflows`, { type: 'consolidate' })).body;
  await world.run(5 * SECOND);

  expect((await call('GET', `${DEMO}/workflows`)).body.workflows).toMatchObject([{ id, type: 'consolidate' }]);
  expect((await call('GET', '/api/clusters/other/workflows')).body.workflows).toEqual([]);
});

it("documents every route, and every workflow type's options", async () => {
  const { world } = await aScene({ settings: NO_TIMERS });
  const document = (await clientOf(world)('GET', '/api/openapi.json')).body;
  const { schemas } = document.components;
  const pointers = [...JSON.stringify(document).matchAll(/"\$ref":"([^"]*)"/g)].map(([, pointer]) => pointer);
  const request = z.fromJSONSchema(schemas.WorkflowRequest);

  expect(ROUTES.map(({ path, method }) => document.paths[`/${path}`][method.toLowerCase()].operationId)).toEqual(
    ROUTES.map(({ name }) => name),
  );
  expect(pointers.filter((pointer) => !schemas[pointer.replace('#/components/schemas/', '')])).toEqual([]);
  expect(schemas.WorkflowRequest.oneOf.flatMap(({ title }) => title ?? [])).toEqual(LONG_WORKFLOW_TYPES);
  expect(request.safeParse({ type: 'disable-nap', marginPercent: 20 }).success).toBe(true);
  expect(request.safeParse({ type: 'upgrade', marginPercent: 20 }).success).toBe(false);
});
