import { isActive, isReady } from '../../../emulator/kubernetes/state/objects.js';
import { aBudget, aDeployment, aWorld, MERGE, PODS } from './support.js';

const HASH = 'pod-template-hash';

function web(replicas, behaviour = {}, fields = {}) {
  const deployment = aDeployment('web', replicas);
  const entries = Object.entries(behaviour).map(([key, value]) => [`emulator.joiner/${key}`, String(value)]);
  deployment.spec.template.metadata.annotations = Object.fromEntries(entries);
  return { ...deployment, spec: { ...deployment.spec, ...fields } };
}

async function running(...objects) {
  const world = aWorld();
  world.addNode('n');
  world.cluster.apply(...objects);
  await world.seconds(120);
  const pods = () => world.cluster.list('Pod').filter(isActive);
  const patch = (pod, metadata) => world.call('PATCH', `${PODS}/${pod.metadata.name}`, { metadata }, MERGE);
  return { ...world, pods, patch, ready: () => pods().filter(isReady) };
}

describe('readiness', () => {
  it('comes so long after the start', async () => {
    const { pods, ready, seconds } = await running(web(1, { 'ready-after': 180 }));
    expect([pods()[0].status.phase, ready()]).toEqual(['Running', []]);
    await seconds(62);
    const condition = ready()[0].status.conditions.find(({ type }) => type === 'Ready');
    expect(condition.lastTransitionTime).toBe('2026-01-05T00:03:01Z');
  });

  it('comes and goes in a pod that crashes', async () => {
    const { ready, seconds } = await running(web(1, { 'ready-after': 60, 'crash-after': 90 }));
    const seen = [ready().length];
    for (const _minute of [3, 4]) {
      await seconds(60);
      seen.push(ready().length);
    }
    expect(seen).toEqual([1, 0, 1]);
  });
});

describe('a ReplicaSet', () => {
  it('releases and replaces a pod that stops matching, and keeps the older once it matches again', async () => {
    const { pods, patch, seconds, cluster } = await running(web(1));
    const [old] = pods();
    await patch(old, { labels: { [HASH]: null } });
    await seconds(5);
    expect(pods()).toHaveLength(2);
    expect(cluster.get('Pod', old.metadata.name).metadata.ownerReferences).toBeUndefined();
    await patch(old, { labels: old.metadata.labels });
    await seconds(5);
    expect(pods().map(({ metadata }) => [metadata.name, metadata.ownerReferences])).toEqual([
      [old.metadata.name, old.metadata.ownerReferences],
    ]);
  });

  it('leaves a released pod to its budget, and to its other owner', async () => {
    const { pods, patch, seconds, cluster, evict } = await running(
      web(1, { 'ready-after': 60 }),
      aBudget('web', 'web', { minAvailable: '100%' }),
    );
    const [old] = pods();
    const { apiVersion, kind, metadata } = cluster.get('Deployment', 'web');
    const ownerReferences = [{ apiVersion, kind, name: 'web', uid: metadata.uid }];
    await patch(old, { labels: { [HASH]: null }, ownerReferences });
    await seconds(5);
    expect((await evict(old.metadata.name)).status).toBe(429);
    await seconds(60);
    const status = { expectedPods: 1, desiredHealthy: 1, currentHealthy: 2, disruptionsAllowed: 1 };
    expect(cluster.get('PodDisruptionBudget', 'web').status).toMatchObject(status);
    cluster.delete('Deployment', 'web');
    await seconds(5);
    expect(cluster.list('Pod')).toEqual([]);
  });

  it('refuses a patch or an eviction of a pod that has changed', async () => {
    const { pods, patch, evict } = await running(web(1));
    const [pod] = pods();
    const { name, resourceVersion } = pod.metadata;
    expect((await patch(pod, { resourceVersion, annotations: { a: '1' } })).status).toBe(200);
    expect((await patch(pod, { resourceVersion, annotations: { a: '2' } })).status).toBe(409);
    expect((await evict(name, { preconditions: { resourceVersion } })).status).toBe(409);
  });
});

describe('a Deployment', () => {
  it('is listed across namespaces with its defaults', async () => {
    const { call } = await running(web(1));
    expect((await call('GET', '/apis/apps/v1/deployments')).body.items[0].spec).toMatchObject({
      progressDeadlineSeconds: 600,
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } },
    });
  });

  it('keeps its Ready pods through a rollout that sticks, and through the one that follows', async () => {
    const { cluster, pods, ready, seconds } = await running(web(8));
    let fewest = 8;
    cluster.onChange(() => {
      fewest = Math.min(fewest, ready().length);
    });
    cluster.apply(web(8, { 'never-ready': true }));
    await seconds(600);
    expect([pods().length, ready().length]).toEqual([10, 6]);
    cluster.apply(web(8, { 'ready-after': 30 }));
    await seconds(600);
    expect([pods().length, ready().length, fewest]).toEqual([8, 8, 6]);
  });

  it('keeps an old pod until the new one has been Ready for minReadySeconds', async () => {
    const { cluster, ready, seconds } = await running(web(1, {}, { minReadySeconds: 60 }));
    cluster.apply(web(1, { 'ready-after': 1 }, { minReadySeconds: 60 }));
    await seconds(55);
    expect(ready()).toHaveLength(2);
    await seconds(10);
    expect(ready()).toHaveLength(1);
  });

  it('starts no new pod under Recreate until the old ones have gone', async () => {
    const fields = { strategy: { type: 'Recreate' } };
    const { cluster, pods, ready, seconds } = await running(web(2, { 'shutdown-seconds': 20 }, fields));
    cluster.apply(web(2, {}, fields));
    await seconds(15);
    expect(pods()).toEqual([]);
    await seconds(10);
    expect(ready()).toHaveLength(2);
  });
});
