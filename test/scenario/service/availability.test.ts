import { describe, expect, it } from '@jest/globals';
import { aDeployment, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { aScene, HOUR, MINUTE, ON_DEMAND, ofSizes, type Scene, taintKeys } from '../../support/scene.js';
import { evictionsOf, isReady, readyOf, slow, surgedPods, watchServing, withStrategy } from '../../support/serving.js';

const TWO_SIZES = { requirements: [ON_DEMAND, ofSizes('D2s_v5', 'D16s_v5')] };
const NO_DEPLOYMENTS = { verb: 'list', group: 'apps', resource: 'deployments' };
const NO_POD_EDITS = { verb: 'patch', group: '', resource: 'pods' };

/** The objects run on one large node, which is then far too large for them. */
async function anOversizedNode(objects, prepare: (scene: Scene) => unknown = () => {}) {
  const scene = await aScene({ nodePool: TWO_SIZES });
  prepare(scene);
  scene.kubernetes.apply(...objects, aDeployment({ name: 'bulk', replicas: 12, cpu: 1 }));
  await scene.world.runUntil(() => scene.pods().length > 12 && scene.pods().every(isReady), 15 * MINUTE);
  const [node] = scene.nodes();
  expect(scene.nodes()).toHaveLength(1);
  const name = node.metadata.name;
  return {
    ...scene,
    name,
    shrink: () => scene.kubernetes.scale('bulk', 0),
    isGone: () => !scene.kubernetes.get('Node', name),
    explain: async () => (await scene.world.http('GET', `/api/clusters/demo/nodes/${name}`)).body,
  };
}

describe('consolidation with no PodDisruptionBudget', () => {
  it.each([
    ['its own rolling update', 8, () => {}],
    ['one at a time, when Deployments may not be listed', 9, (scene) => scene.kubernetes.deny(NO_DEPLOYMENTS)],
  ])('keeps a slow service to %s', async (_, least, prepare) => {
    const scene = await anOversizedNode([aDeployment({ replicas: 10, annotations: slow(90) })], prepare);
    const serving = watchServing(scene);
    scene.shrink();
    await scene.world.runUntil(scene.isGone, 40 * MINUTE);
    expect(serving.least).toBe(least);
  });

  it('counts the evictions of every node that drains', async () => {
    const nodePool = { requirements: [ON_DEMAND, ofSizes('D4s_v5')] };
    const scene = await aScene({ nodePool });
    scene.kubernetes.apply(aDeployment({ replicas: 8, cpu: 1.5, annotations: slow(120) }));
    await scene.world.runUntil(() => readyOf(scene) === 8, 15 * MINUTE);
    const old = scene.nodes().map(({ metadata }) => metadata.name);
    const serving = watchServing(scene);
    const spec = { disruption: { budgets: [{ nodes: '100%' }] } };
    scene.kubernetes.apply(aNodePool({ ...nodePool, spec, template: { expireAfter: '10m' } }));
    await scene.world.runUntil(() => old.every((name) => !scene.kubernetes.get('Node', name)), HOUR);
    expect(serving.least).toBe(6);
  });

  it('leaves the one Ready pod of a stuck rollout', async () => {
    const web = (annotations) =>
      withStrategy(aDeployment({ replicas: 2, annotations }), { rollingUpdate: { maxUnavailable: 1, maxSurge: 0 } });
    const scene = await anOversizedNode([web({})]);
    scene.kubernetes.apply(web({ 'emulator.joiner/never-ready': 'true' }));
    await scene.world.run(MINUTE);
    scene.shrink();
    await scene.world.run(20 * MINUTE);
    expect(evictionsOf(scene)).toEqual([]);
    expect((await scene.explain()).stays).toMatchObject([{ code: 'OnlyReadyReplica' }]);
  });
});

describe('a single replica', () => {
  it.each([
    ['with no budget', []],
    ['under minAvailable: 1', [aPodDisruptionBudget({ minAvailable: 1 })]],
  ])('is surged %s, and its Deployment is not touched', async (_, budgets) => {
    const scene = await anOversizedNode([aDeployment({ annotations: slow(180) }), ...budgets]);
    const { generation } = scene.kubernetes.get('Deployment', 'web', 'default').metadata;
    const serving = watchServing(scene);
    scene.shrink();
    await scene.world.runUntil(scene.isGone, 20 * MINUTE);
    expect(serving.least).toBe(1);
    expect(scene.pods()).toHaveLength(1);
    expect(scene.kubernetes.get('Deployment', 'web', 'default').metadata.generation).toBe(generation);
  });

  async function aSurge() {
    const scene = await anOversizedNode([aDeployment({ annotations: slow(600) })]);
    const [{ metadata: before }] = scene.pods().filter(({ metadata }) => metadata.labels.app === 'web');
    const serving = watchServing(scene);
    scene.shrink();
    await scene.world.runUntil(() => surgedPods(scene).length === 1 && scene.running().length === 2, 10 * MINUTE);
    const expectUndone = async () => {
      await scene.world.runUntil(() => surgedPods(scene).length === 0 && scene.pods().length === 1, 5 * MINUTE);
      const { uid, labels, ownerReferences } = before;
      expect(scene.pods()[0].metadata).toMatchObject({ uid, labels, ownerReferences });
      expect(serving.least).toBe(1);
    };
    return { ...scene, serving, expectUndone };
  }

  it('keeps an owner while it is surged, so that no GitOps tool prunes it', async () => {
    const [{ metadata }] = surgedPods(await aSurge());
    expect(metadata.ownerReferences).toMatchObject([{ kind: 'ReplicaSet', controller: false }]);
  });

  it('goes back to its ReplicaSet when the move is cancelled', async () => {
    const scene = await aSurge();
    await scene.world.http('PUT', '/api/clusters/demo/mode', { mode: 'observe' });
    await scene.expectUndone();
  });

  it('goes back after a crash that loses the ledger too', async () => {
    const scene = await aSurge();
    await scene.world.host.stop();
    await scene.loseLedger();
    await scene.world.restartHost();
    await scene.expectUndone();
  });

  it('has its move finished after hours of downtime', async () => {
    const scene = await aSurge();
    await scene.world.host.stop();
    await scene.world.run(3 * HOUR);
    await scene.world.restartHost();
    await scene.world.runUntil(scene.isGone, 20 * MINUTE);
    expect([scene.serving.least, scene.pods().length]).toEqual([1, 1]);
  });

  it('that needs longer to start than a drain waits is moved at a later try', async () => {
    const scene = await aScene({ nodePool: { ...TWO_SIZES, template: { expireAfter: '30m' } } });
    scene.kubernetes.apply(aDeployment({ annotations: slow(20 * 60) }));
    await scene.world.runUntil(() => readyOf(scene) === 1, 25 * MINUTE);
    const [{ metadata }] = scene.nodes();
    const serving = watchServing(scene);
    await scene.world.runUntil(() => !scene.kubernetes.get('Node', metadata.name), 90 * MINUTE);
    expect(serving.least).toBe(1);
  });

  const recreated = (annotations?) => withStrategy(aDeployment({ annotations }), { type: 'Recreate' });

  it.each([
    [/strategy is Recreate/, recreated(), () => {}],
    [/rbac.yaml/, aDeployment(), (scene) => scene.kubernetes.deny(NO_POD_EDITS)],
    [/rbac.yaml/, aDeployment(), (scene) => scene.kubernetes.deny(NO_DEPLOYMENTS)],
  ])('that cannot surge stays, and explain says why and at what cost: %s', async (why, web, prepare) => {
    const scene = await anOversizedNode([web], prepare);
    scene.shrink();
    await scene.world.run(15 * MINUTE);
    expect([scene.nodes().length, evictionsOf(scene)]).toEqual([1, []]);
    const [{ code, message }] = (await scene.explain()).stays;
    expect(code).toBe('SingleReplica');
    expect(message).toMatch(why);
    expect(message).toMatch(/joiner\/move-single-replicas=true; that would save \$0\.6\d+\/h/);
  });

  it.each([
    ['its own annotation', { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' }, {}],
    ["its NodePool's", {}, { 'joiner/move-single-replicas': 'true' }],
  ])('that cannot surge is moved with %s', async (_, ofPod, annotations) => {
    const scene = await anOversizedNode([recreated(ofPod), aNodePool({ ...TWO_SIZES, annotations })]);
    scene.shrink();
    await scene.world.runUntil(scene.isGone, 15 * MINUTE);
    expect(evictionsOf(scene)).toHaveLength(1);
  });

  it('that cannot surge is restarted once for an expiry, with its room ready', async () => {
    const scene = await anOversizedNode([recreated()]);
    scene.shrink();
    const serving = watchServing(scene);
    scene.kubernetes.apply(aNodePool({ ...TWO_SIZES, template: { expireAfter: '15m' } }));
    await scene.world.runUntil(scene.isGone, 25 * MINUTE);
    expect(evictionsOf(scene)).toHaveLength(1);
    expect(serving.downMs()).toBeLessThan(10_000);
  });
});

it.each(['Pod', 'Node'])('protection that a %s gains during a wave holds from the next eviction', async (kind) => {
  const apps = ['a', 'b', 'c', 'd'].map((name) => aDeployment({ name, replicas: 2 }));
  const scene = await anOversizedNode(apps);
  const { kubernetes, world } = scene;
  const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
  const protect = ({ apiVersion, metadata: { name, namespace } }) => {
    const object = kubernetes.get(kind, name, namespace);
    kubernetes.plane.store.put({
      ...object,
      apiVersion,
      metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
    });
  };
  const stop = kubernetes.onChange(({ after }) => {
    if (!after?.metadata.deletionTimestamp || after.metadata.labels.app === 'bulk') return;
    stop();
    queueMicrotask(() =>
      (kind === 'Node' ? [kubernetes.get('Node', scene.name)] : kubernetes.podsOn(scene.name)).forEach(protect),
    );
  });
  scene.shrink();
  await world.runUntil(() => scene.events('DisruptionAbandoned').length > 0, 15 * MINUTE);
  expect(kubernetes.evictions()).toHaveLength(1);
  expect(taintKeys(kubernetes.get('Node', scene.name))).toEqual([]);
});

it('waits, before maintenance, for the starting node that is to take a pod which cannot surge', async () => {
  const scene = await aScene({ nodePool: { requirements: [ON_DEMAND, ofSizes('D4s_v5')] } });
  const { world, kubernetes, azure } = scene;
  kubernetes.apply(withStrategy(aDeployment({ cpu: 1.5 }), { type: 'Recreate' }));
  await world.runUntil(() => readyOf(scene) === 1, 10 * MINUTE);
  const [{ name }] = azure.machines();
  const serving = watchServing(scene);
  kubernetes.apply(aDeployment({ name: 'other', cpu: 3 }));
  await world.runUntil(() => azure.machines().length === 2, MINUTE);
  kubernetes.scale('other', 0);
  azure.scheduleEvent(name, 'Terminate', 14 * MINUTE);
  await world.runUntil(() => evictionsOf(scene).length === 1 && readyOf(scene) === 1, 10 * MINUTE);
  expect(serving.downMs()).toBeLessThan(10_000);
});
