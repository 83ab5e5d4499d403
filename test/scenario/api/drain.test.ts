import { MINUTE, SECOND, taintKeys } from '../../support/scene.js';
import { aFleet } from '../../support/upgrade.js';
import { clientOf, DEMO } from './support.js';

async function aNodeToDrain(options = {}) {
  const scene = await aFleet(1, options);
  await scene.world.run(20 * SECOND);
  const call = clientOf(scene.world);
  const node = scene.nodes()[0].metadata.name;
  return { ...scene, call, node, drain: (body?: object) => call('POST', `${DEMO}/nodes/${node}/drain`, body) };
}

it('replaces a cordoned node before it evicts, even in provision-only', async () => {
  const { world, kubernetes, call, node, drain, nodes, pods, running, untilEnded } = await aNodeToDrain();
  const [old] = nodes();
  kubernetes.apply({ ...old, spec: { ...old.spec, unschedulable: true } });
  await call('PUT', `${DEMO}/mode`, { mode: 'observe' });
  expect((await drain()).body).toMatchObject({ status: 409, detail: expect.stringMatching(/replacement.*observe/) });

  await call('PUT', `${DEMO}/mode`, { mode: 'provision-only' });
  expect((await drain({ dryRun: true })).body).toMatchObject({ remove: [{ node }], launch: [{}], blockers: [] });
  expect((await drain()).status).toBe(202);
  expect((await drain()).body).toMatchObject({ status: 409, detail: expect.stringContaining('under way') });
  await world.runUntil(() => pods().some(({ spec }) => spec.nodeName !== node), 5 * MINUTE);
  expect(pods().every(({ spec }) => spec.nodeName)).toBe(true);

  expect(await untilEnded()).toMatchObject({ type: 'drain', status: 'succeeded', requestedBy: 'function key' });
  expect(nodes().map(({ metadata }) => metadata.name)).toEqual([running()[0].spec.nodeName]);
  expect(running()[0].spec.nodeName).not.toBe(node);
});

it('gives the node back when cancelled, and records each step', async () => {
  const { world, kubernetes, call, node, drain, running, untilEnded } = await aNodeToDrain();
  const { id } = (await drain()).body;
  await world.run(2 * SECOND);
  expect((await call('GET', `${DEMO}/nodes/${node}`)).body).toMatchObject({ state: 'Leaving', stays: [] });
  for (const verb of ['pause', 'pause', 'resume', 'cancel']) await call('POST', `${DEMO}/workflows/${id}/${verb}`);

  expect((await call('POST', `${DEMO}/workflows/${id}/resume`)).status).toBe(409);
  expect(await untilEnded()).toMatchObject({ status: 'cancelled' });
  expect([running()[0].spec.nodeName, taintKeys(kubernetes.get('Node', node))]).toEqual([node, []]);
  const { decisions } = (await call('GET', `${DEMO}/decisions`)).body;
  expect(decisions.filter(({ requestedBy }) => requestedBy).map(({ reason }) => reason)).toEqual([
    'WorkflowCancelled',
    'WorkflowResumed',
    'WorkflowPaused',
    'WorkflowRequested',
  ]);
});

it('fails with the cause when the node is protected while its replacement starts', async () => {
  const { world, kubernetes, node, drain, running, untilEnded } = await aNodeToDrain();
  await drain();
  await world.run(5 * SECOND);
  const old = kubernetes.get('Node', node);
  const annotations = { ...old.metadata.annotations, 'karpenter.sh/do-not-disrupt': 'true' };
  kubernetes.apply({ ...old, metadata: { ...old.metadata, annotations } });

  expect(await untilEnded()).toMatchObject({
    status: 'failed',
    error: expect.stringMatching(/was cancelled.*do-not-disrupt/),
  });
  expect(running()[0].spec.nodeName).toBe(node);
});

it('refuses a node with a pod that must not be disrupted, as explain says', async () => {
  const { call, node, drain } = await aNodeToDrain({ pod: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } } });

  expect((await drain()).body).toMatchObject({ status: 409, detail: expect.stringContaining('do-not-disrupt') });
  expect((await call('GET', `${DEMO}/nodes/${node}`)).body.stays).toMatchObject([{ code: 'DoNotDisrupt' }]);
});

it('plans a successor for a member of a node group', async () => {
  const { node, drain } = await aNodeToDrain({ nodePool: { replicas: 1 } });

  expect((await drain({ dryRun: true })).body).toMatchObject({ remove: [{ node }], launch: [{}], blockers: [] });
});

it('explains that a node is out of date, and what keeps it', async () => {
  const { call, node, change } = await aNodeToDrain();
  const explain = async () => (await call('GET', `${DEMO}/nodes/${node}`)).body;
  await call('PUT', `${DEMO}/mode`, { mode: 'observe' });
  change({ labels: { tier: 'new' } });
  expect((await explain()).summary).toMatch(/would replace it with .*\(Drifted: .*but the cluster's mode is observe/);

  change({ labels: { tier: 'new' }, spec: { disruption: { budgets: [{ nodes: '0' }] } } });
  await call('PUT', `${DEMO}/mode`, { mode: 'observe' });
  expect((await explain()).stays[0]).toMatchObject({ code: 'Budget', message: expect.stringContaining('out of date') });
});
