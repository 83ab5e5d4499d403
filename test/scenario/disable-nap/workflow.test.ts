import { loadAll } from 'js-yaml';
import { aDeployment, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';
import { aCluster, NODE_POOL } from './support.js';

const TAINT = { key: 'karpenter.azure.com/disable', effect: 'NoSchedule' };
const PROTECTED = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
const objectsIn = ({ body }) => loadAll(body);
const inPhase = (phase: string) => (workflow) => workflow.state.phase === phase;

it.each(['NAP', 'Joiner'] as const)(
  "moves the pods of %s's nodes to fixed pools, and then has nothing to do",
  async (by) => {
    const cluster = await aCluster(by, { nodePool: { labels: { backed: 'yes' } } });
    const before = cluster.spec();
    cluster.kubernetes.apply(aPodDisruptionBudget({ maxUnavailable: 1 }));
    const id = await cluster.start();
    expect((await cluster.post()).body).toMatchObject({ status: 409, detail: expect.stringContaining(id) });
    const { status, result } = await cluster.outcome(id);

    expect([status, result.outcome, cluster.azure.napEnabled]).toEqual(['succeeded', 'Fixed', false]);
    expect([cluster.nodes(), cluster.running().length]).toEqual([[], 2]);
    expect(result.added.flatMap(({ machines }) => machines)).toHaveLength(2);
    expect(result.followUps.join()).toContain(`declare agent pool ${cluster.fixedPools()[0].name}`);
    expect(result.followUps.join().includes("mode: 'Manual'")).toBe(by === 'NAP');
    const backup = objectsIn(await cluster.world.http('GET', result.backup));
    expect(backup.find(({ metadata }) => metadata.name === 'apps')).toEqual({
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodePool',
      metadata: { name: 'apps' },
      spec: before,
    });
    expect((await cluster.migrate()).result.outcome).toBe('NothingToDo');
    expect((await cluster.backup('unknown')).status).toBe(404);
  },
);

it('refuses a blocker that is not accepted and a missing permission, and changes nothing', async () => {
  const cluster = await aCluster('NAP', { replicas: 1, pod: PROTECTED });
  const before = cluster.spec();
  expect((await cluster.post()).body).toMatchObject({ status: 409, detail: expect.stringContaining('DoNotDisrupt') });
  expect((await cluster.post({ accept: ['DoNotDisturb'] })).status).toBe(400);

  const accept = ['DoNotDisrupt'];
  cluster.kubernetes.deny({ verb: 'create', resource: 'customresourcedefinitions' });
  expect((await cluster.post({ accept, dryRun: true })).body.blockers).toEqual([]);
  expect((await cluster.post({ accept, handOver: true })).body.detail).toMatch(
    /create customresource.*joiner-migration/,
  );
  expect([cluster.spec(), cluster.fixedPools()]).toEqual([before, []]);
});

it.each(['NAP', 'Joiner'] as const)("says what holds a node of %s's when nothing moves", async (by) => {
  const cluster = await aCluster(by, { replicas: 1, pod: PROTECTED });
  const id = await cluster.start({ accept: ['DoNotDisrupt'] });
  const { progress } = await cluster.until(id, (workflow) => workflow.progress?.message.includes('Nothing is moving'));

  expect(progress).toMatchObject({ phase: 'Draining', done: 0, total: 1 });
  expect(progress.message).toMatch(new RegExp(`${cluster.nodes()[0].metadata.name}: .*default/web.*do-not-disrupt`));
  expect(cluster.fixedPools()).toMatchObject([{ count: 1 }]);
});

it("with force deletes the pod that holds a node of Joiner's", async () => {
  const cluster = await aCluster('Joiner', { replicas: 1, pod: PROTECTED });
  const { status } = await cluster.migrate({ accept: ['DoNotDisrupt'], force: true });
  expect([status, cluster.nodes(), cluster.running().length]).toEqual(['succeeded', [], 1]);
});

it('pauses when its edits are reverted, and backs up and edits a NodePool that appears meanwhile', async () => {
  const cluster = await aCluster('NAP', { replicas: 1, behaviour: { disablingNapRemovesCrds: false } });
  const id = await cluster.start();
  await cluster.until(id, inPhase('AddingCapacity'));
  cluster.kubernetes.apply(aNodePool({ ...NODE_POOL, limits: { cpu: 32 } }), aNodePool({ name: 'late' }));
  const paused = await cluster.until(id, ({ intent }) => intent === 'pause');
  expect(paused.pausedBecause).toContain('reverted the edits of NodePool apps');

  await cluster.steer(id, 'resume');
  expect((await cluster.outcome(id)).status).toBe('succeeded');
  expect(cluster.spec('late')).toMatchObject({ limits: { cpu: '0' }, template: { spec: { taints: [TAINT] } } });
  const nodePools = objectsIn(await cluster.backup(id)).filter(({ kind }) => kind === 'NodePool');
  expect(nodePools.map(({ spec }) => spec.limits)).toEqual([{ cpu: 64 }, undefined]);
});

it('backs up the originals in a second workflow, after the first was lost with its edits in place', async () => {
  const cluster = await aCluster('NAP', { replicas: 1, pod: PROTECTED });
  const before = cluster.spec();
  const terms = { accept: ['DoNotDisrupt'] };
  await cluster.until(await cluster.start(terms), ({ state }) => state.edited?.apps === 'tainted');
  await cluster.world.store.delete('clusters/demo/runs.json');
  const id = await cluster.start(terms);
  await cluster.until(id, inPhase('Draining'));

  expect(objectsIn(await cluster.backup(id)).at(-1).spec).toEqual(before);
  await cluster.steer(id, 'cancel');
  await cluster.outcome(id);
  expect([cluster.spec(), cluster.fixedPools().length]).toEqual([before, 1]);
});

it.each(['NAP', 'Joiner'] as const)("adds capacity for pods that are left over on %s's cluster", async (by) => {
  const cluster = await aCluster(by);
  const id = await cluster.start();
  await cluster.until(id, ({ state }) => state.additions?.length > 0);
  cluster.kubernetes.apply(aDeployment({ name: 'late', replicas: 1, cpu: 1.2 }));
  const { result } = await cluster.outcome(id);

  expect(result.added.flatMap(({ machines }) => machines)).toHaveLength(3);
  expect([cluster.nodes(), cluster.running().length]).toEqual([[], 3]);
});

describe('when Azure does not deliver', () => {
  const nodePool = { requirements: [ON_DEMAND, ofSizes('D2s_v5', 'E2s_v5')] };
  const faults = {
    'part of a size': ({ world }) => world.azure.limitCapacity({ size: 'Standard_D2s_v5', machines: 1 }),
    'any of a size': ({ world }) => world.azure.limitCapacity({ size: 'Standard_D2s_v5' }),
    'machines that join': ({ azure }) => azure.neverJoin({ size: 'Standard_D2s_v5' }),
  };

  it.each(Object.keys(faults))('%s, it buys another and leaves no Failed or empty pool', async (fault) => {
    const cluster = await aCluster('NAP', { nodePool });
    faults[fault](cluster);
    const { status } = await cluster.migrate();

    expect([status, cluster.running().length]).toEqual(['succeeded', 2]);
    const pools = cluster.fixedPools();
    expect(pools.map(({ vmSize }) => vmSize)).toContain('Standard_E2s_v5');
    expect(pools.filter(({ provisioningState, count }) => provisioningState !== 'Succeeded' || count === 0)).toEqual(
      [],
    );
    expect(pools.flatMap(({ name }) => cluster.azure.machines(name))).toHaveLength(2);
  });

  it('anything, it taints nothing and says why', async () => {
    const cluster = await aCluster('NAP');
    cluster.world.azure.limitCapacity();
    const id = await cluster.start();
    const { progress } = await cluster.until(id, (workflow) =>
      workflow.progress?.message.includes('Nothing can be bought'),
    );
    await cluster.world.run(2 * MINUTE);

    expect(progress.message).toContain('AllocationFailed');
    expect([cluster.spec().template.spec.taints, cluster.fixedPools()]).toEqual([undefined, []]);
  });
});

it.each([true, false])('hands over to Joiner (AKS removes the CRDs: %s)', async (disablingNapRemovesCrds) => {
  const cluster = await aCluster('NAP', { behaviour: { disablingNapRemovesCrds } });
  const before = cluster.spec();
  const { result } = await cluster.migrate({ handOver: true });

  expect(result).toMatchObject({ outcome: 'HandedOver', kept: [] });
  expect([cluster.spec(), cluster.fixedPools(), cluster.running().length]).toEqual([before, [], 2]);
  expect((await cluster.world.http('GET', '/api/clusters/demo')).body).toMatchObject({ mode: 'active', nodes: 2 });
});

it('empties a node group, which takes no limit on CPU, and does not let it refill', async () => {
  const cluster = await aCluster('Joiner', { replicas: 1, nodePool: { limits: undefined, spec: { replicas: 1 } } });
  expect((await cluster.migrate()).status).toBe('succeeded');
  await cluster.world.run(3 * MINUTE);
  expect([cluster.spec().limits, cluster.nodes(), cluster.running().length]).toEqual([{ nodes: '0' }, [], 1]);
});

it("hands over add-ons on AKS's system-surge nodes, and removes the System pool that held them meanwhile", async () => {
  const pod = {
    nodeSelector: { 'kubernetes.azure.com/mode': 'system' },
    tolerations: [{ key: 'CriticalAddonsOnly', operator: 'Exists' }],
    cpu: 6,
  };
  const cluster = await aCluster('NAP', { replicas: 1, pod, defaultNodePools: 'Auto' });
  const { result } = await cluster.migrate({ handOver: true, accept: ['DefaultNodePools'] });

  expect(result).toMatchObject({ outcome: 'HandedOver', added: [{ action: 'create' }], kept: [] });
  expect(cluster.azure.pools().map(({ name }) => name)).not.toContain(result.added[0].pool);
  expect([cluster.nodes().length, cluster.running().length]).toEqual([1, 1]);
});
