import { aDaemonSet, aDeployment, aNodePool, aPod, aPodDisruptionBudget } from '../../support/objects.js';
import {
  aScene,
  HOUR,
  inZones,
  MINUTE,
  ON_DEMAND,
  ofSizes,
  type Scene,
  SECOND,
  taintKeys,
} from '../../support/scene.js';

const DISRUPTED = 'karpenter.sh/disrupted';
const ONE_SIZE = { requirements: [ON_DEMAND, ofSizes('D4s_v5')] };
const ONE_POOL = { requirements: [...ONE_SIZE.requirements, inZones('eastus-1')] };
const PROTECTED = { 'karpenter.sh/do-not-disrupt': 'true' };
const SAFE_TO_EVICT = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' };
const SLOW_TIMERS = {
  JOINER_SCALE_SCHEDULE: '0 * * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '0 */2 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '0 */2 * * * *',
};
const ballast = (replicas: number) => aDeployment({ name: 'ballast', replicas, cpu: 3 });

/** A large node that holds the workload, and is worth replacing with a small one once its ballast goes. */
async function oversized(workload: object[], pods: number, options = {}) {
  const scene = await aScene({ nodePool: { requirements: [ON_DEMAND, ofSizes('D2s_v5', 'D8s_v5')] }, ...options });
  scene.kubernetes.apply(aDeployment({ name: 'ballast', cpu: 6 }), ...workload);
  await scene.untilRunning(pods + 1);
  const [{ name: old }] = scene.azure.machines();
  scene.kubernetes.scale('ballast', 0);
  return { ...scene, old };
}

const sizes = ({ nodes }: Scene) => nodes().map(({ metadata }) => metadata.labels['node.kubernetes.io/instance-type']);
const isTainted = ({ kubernetes }: Scene, node: string) => taintKeys(kubernetes.get('Node', node)).includes(DISRUPTED);
const untilGone = ({ world, kubernetes }: Scene, node: string, maxMs = 10 * MINUTE) =>
  world.runUntil(() => !kubernetes.get('Node', node), maxMs);

const cordon = ({ kubernetes }: Scene, name: string) =>
  kubernetes.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec: { unschedulable: true } });

/** The running pods of `web` keep their spec, and their successors get this. */
function changeSuccessors({ kubernetes }: Scene, change: object) {
  const { metadata, spec } = kubernetes.list('ReplicaSet').find((set) => set.metadata.name.startsWith('web'));
  const template = { ...spec.template, spec: { ...spec.template.spec, ...change } };
  kubernetes.apply({
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: metadata.name },
    spec: { selector: spec.selector, template },
  });
}

describe('the way out', () => {
  it('has the destination Ready first, moves one replica of three at a time, and deletes the drained machine by name', async () => {
    const scene = await oversized(
      [aDeployment({ replicas: 3 }), aDaemonSet({ tolerations: [{ operator: 'Exists' }] })],
      3,
    );
    const { kubernetes, azure, old, running, events } = scene;
    let fewestRunning = 3;
    const atDeletion = [];
    kubernetes.onChange(() => (fewestRunning = Math.min(fewestRunning, running().length)));
    azure.beforeVmDeleted(() => {
      const { labels } = kubernetes.get('Node', old).metadata;
      const left = kubernetes.podsOn(old).map(({ metadata }) => metadata.ownerReferences[0].kind);
      atDeletion.push({
        left,
        running: running().length,
        excluded: 'node.kubernetes.io/exclude-from-external-load-balancers' in labels,
      });
    });
    await untilGone(scene, old);

    expect(sizes(scene)).toEqual(['Standard_D2s_v5']);
    expect(fewestRunning).toBe(2);
    expect(atDeletion).toEqual([{ left: ['DaemonSet'], running: 3, excluded: true }]);
    expect(azure.journal.map(({ action, named }) => named ?? action)).toEqual(['create', 'create', [old]]);
    expect(events('Disrupting')[0].message).toMatch(/^Underutilized: replace .* saving \$0\.288\/h/);
  });

  it('is undone by a protected pod that lands between the decision and the taint', async () => {
    const scene = await oversized([aDeployment()], 1);
    const { world, kubernetes, old, events } = scene;
    await world.runUntil(() => isTainted(scene, old), 10 * MINUTE);
    kubernetes.apply(aPod({ name: 'late', nodeName: old, annotations: PROTECTED }));
    await world.run(MINUTE);

    const { metadata, spec } = kubernetes.get('Node', old);
    expect([
      kubernetes.evictions(),
      spec.taints,
      Object.keys(metadata.labels).filter((key) => key.includes('exclude')),
    ]).toEqual([[], undefined, []]);
    expect(events('DisruptionAbandoned')[0].message).toMatch(/default\/late is annotated karpenter.sh\/do-not-disrupt/);
  });

  it('is cancelled, not repeated, when evicted pods come back despite the taint', async () => {
    const scene = await oversized([aDeployment({ replicas: 2 })], 2);
    const { world, kubernetes, old, events } = scene;
    await world.runUntil(() => isTainted(scene, old), 10 * MINUTE);
    changeSuccessors(scene, { nodeName: old });
    await world.run(5 * MINUTE);

    expect([kubernetes.evictions().length, isTainted(scene, old)]).toEqual([1, false]);
    expect(events('DisruptionAbandoned')[0].message).toMatch(/came back/);
  });

  it('is undone when the mode narrows', async () => {
    const scene = await oversized([aDeployment()], 1);
    await scene.world.runUntil(() => isTainted(scene, scene.old), 10 * MINUTE);
    scene.kubernetes.apply(aNodePool({ annotations: { 'joiner/mode': 'provision-only' } }));
    await scene.world.run(2 * MINUTE);

    expect([scene.kubernetes.evictions(), isTainted(scene, scene.old)]).toEqual([[], false]);
  });

  it('keeps the old node when the replacement never works', async () => {
    const scene = await oversized([aDeployment()], 1, { settings: SLOW_TIMERS });
    scene.azure.neverJoin();
    await scene.world.run(22 * MINUTE);

    expect(scene.kubernetes.evictions()).toEqual([]);
    expect(scene.events('DisruptionAbandoned')[0].message).toMatch(/a replacement did not come/);
  });

  it('is cancelled after 15 blocked minutes, names the pod and the budget, and backs the node off', async () => {
    const scene = await oversized([aDeployment()], 1, { settings: SLOW_TIMERS });
    const { world, kubernetes, old, events } = scene;
    await world.runUntil(() => isTainted(scene, old), 10 * MINUTE);
    kubernetes.apply(aPodDisruptionBudget({ maxUnavailable: 0 }));
    await world.run(14 * MINUTE);
    expect(isTainted(scene, old)).toBe(true);
    await world.runUntil(() => !isTainted(scene, old), 2 * MINUTE);
    expect(events('DisruptionAbandoned')[0].message).toMatch(
      /PodDisruptionBudget web allows no eviction of pod default\/web-/,
    );

    kubernetes.delete('PodDisruptionBudget', 'web');
    await world.run(14 * MINUTE);
    expect(kubernetes.evictions()).toEqual([]);
    await untilGone(scene, old);
  });

  it('never taints a node whose pod is under two budgets, and names both', async () => {
    const budgets = ['first', 'second'].map((name) =>
      aPodDisruptionBudget({ name, labels: { app: 'web' }, maxUnavailable: 1 }),
    );
    const scene = await oversized([aDeployment(), ...budgets], 1);
    await scene.world.run(3 * MINUTE);

    expect(scene.events('Disrupting')).toEqual([]);
    expect(scene.events('DisruptionBlocked')[0].message).toMatch(/default\/web-.*first and second/);
  });

  it('waits for a disk to detach before the machine goes', async () => {
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    };
    const { spec, metadata } = aDeployment({ name: 'db', annotations: SAFE_TO_EVICT });
    const scene = await oversized(
      [{ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata, spec: { ...spec, volumeClaimTemplates: [claim] } }],
      1,
    );
    const attached = [];
    scene.azure.beforeVmDeleted(() =>
      attached.push(scene.kubernetes.get('Node', scene.old).status.volumesAttached ?? []),
    );
    await untilGone(scene, scene.old);
    await scene.untilRunning(1, 30 * SECOND);

    expect(attached).toEqual([[]]);
  });

  it('stops for the whole cluster, loudly, while an evicted pod fits nowhere, and untaints the node', async () => {
    const scene = await oversized([aDeployment()], 1);
    const { world, kubernetes, old, azure, events } = scene;
    await world.runUntil(() => isTainted(scene, old), 10 * MINUTE);
    changeSuccessors(scene, { nodeSelector: { no: 'where' } });
    await world.runUntil(() => !isTainted(scene, old), 10 * MINUTE);

    expect(azure.machines()).toHaveLength(2);
    expect(events('DisruptionStopped')[0]).toMatchObject({
      type: 'Warning',
      message: expect.stringMatching(/default\/web-/),
    });
    await world.run(10 * MINUTE);
    expect(scene.running().map(({ spec }) => spec.nodeName)).toEqual([old]);

    kubernetes.scale('web', 0);
    await world.runUntil(() => azure.machines().length === 0, 10 * MINUTE);
  });
});

describe('consolidation', () => {
  it('removes empty nodes within the budget, in one operation when they share a pool', async () => {
    const spec = { disruption: { budgets: [{ nodes: '3' }] } };
    const { world, kubernetes, azure, untilRunning, nodes } = await aScene({ nodePool: { ...ONE_POOL, spec } });
    kubernetes.apply(ballast(6));
    await untilRunning(6);
    let mostTainted = 0;
    kubernetes.onChange(
      () => (mostTainted = Math.max(mostTainted, nodes().filter((node) => taintKeys(node).includes(DISRUPTED)).length)),
    );
    await world.run(10 * SECOND);
    kubernetes.scale('ballast', 0);
    await world.runUntil(() => nodes().length === 0, 10 * MINUTE);

    expect(mostTainted).toBe(3);
    expect(azure.journal.slice(1).map(({ named }) => named.length)).toEqual([3, 3]);
  });

  it('keeps an empty new node while the pod it was bought for is still pending', async () => {
    const { world, kubernetes, azure } = await aScene({
      nodePool: { ...ONE_SIZE, startupTaints: [{ key: 'slow', effect: 'NoSchedule' }] },
    });
    kubernetes.apply(aDeployment());
    await world.run(7 * MINUTE);

    expect(azure.journal.map(({ action }) => action)).toEqual(['create']);
  });

  it('waits for consolidateAfter from the last change', async () => {
    const spec = { disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '5m' } };
    const { world, kubernetes, azure, untilRunning } = await aScene({ nodePool: { spec } });
    kubernetes.apply(aDeployment());
    await untilRunning(1);
    await world.run(6 * MINUTE);
    kubernetes.scale('web', 0);
    await world.run(5 * MINUTE - SECOND);
    expect(azure.journal).toHaveLength(1);

    await world.runUntil(() => azure.machines().length === 0, 2 * MINUTE);
  });

  it('keeps and reports the nodes of a deleted NodePool until they are empty', async () => {
    const scene = await oversized([aDeployment()], 1);
    scene.kubernetes.delete('NodePool', 'default');
    await scene.world.run(5 * MINUTE);
    expect([scene.kubernetes.evictions(), scene.events('DisruptionBlocked')[0].type]).toEqual([[], 'Warning']);

    scene.kubernetes.scale('web', 0);
    await untilGone(scene, scene.old);
  });

  it('only reports in provision-only mode, where a dry run names the blocker', async () => {
    const { world, events, old, azure } = await oversized([aDeployment()], 1, {
      clusters: [{ name: 'demo', mode: 'provision-only' }],
    });
    await world.run(2 * MINUTE);
    const { body } = await world.http('POST', '/api/clusters/demo/workflows', { type: 'consolidate', dryRun: true });

    expect([azure.journal.length, events('WouldDisrupt').length]).toEqual([1, 1]);
    expect(body).toMatchObject({
      remove: [{ node: old, reason: 'Underutilized' }],
      blockers: ["the cluster's mode is provision-only"],
    });
    expect(body.hourlyCost.after).toBeLessThan(body.hourlyCost.before);
  });

  it('runs on request until the cluster has settled', async () => {
    const scene = await oversized([aDeployment()], 1, { settings: { JOINER_CONSOLIDATE_SCHEDULE: '0 0 0 1 1 *' } });
    await scene.world.run(10 * SECOND);
    const { body } = await scene.world.http('POST', '/api/clusters/demo/workflows', { type: 'consolidate' });
    await scene.world.run(6 * MINUTE);

    expect((await scene.world.http('GET', `/api/clusters/demo/workflows/${body.id}`)).body).toMatchObject({
      status: 'succeeded',
      result: { moves: [{ removed: [scene.old] }] },
    });
  });

  it('fills headroom with no pod pending, keeps it, and refills what pods use', async () => {
    const { world, kubernetes, azure } = await aScene({
      nodePool: { ...ONE_POOL, annotations: { 'joiner/headroom-cpu': '3' } },
    });
    await world.run(10 * MINUTE);
    expect(azure.journal.map(({ count }) => count)).toEqual([1]);

    kubernetes.apply(ballast(1));
    await world.run(10 * MINUTE);
    expect(azure.journal.map(({ count }) => count)).toEqual([1, 2]);
  });

  it('removes the last node of a System pool', async () => {
    const scene = await aScene({ nodePool: { labels: { 'kubernetes.azure.com/mode': 'system' } } });
    scene.kubernetes.apply(aDeployment());
    await scene.untilRunning(1);
    scene.kubernetes.scale('web', 0);
    await untilGone(scene, scene.nodes()[0].metadata.name);

    expect(scene.ownPools().map(({ machines }) => machines)).toEqual([[]]);
  });
});

it('replaces nodes that expire together one at a time, replacement first', async () => {
  const scene = await aScene({ nodePool: { ...ONE_SIZE, template: { expireAfter: '1h' } }, settings: SLOW_TIMERS });
  const { world, kubernetes, azure, untilRunning, running } = scene;
  kubernetes.apply(ballast(3));
  await untilRunning(3);
  const first = azure.machines().map(({ name }) => name);
  let fewestRunning = 3;
  kubernetes.onChange(() => (fewestRunning = Math.min(fewestRunning, running().length)));
  await world.run(HOUR + 20 * MINUTE);

  expect(azure.machines().map(({ name }) => first.includes(name))).toEqual([false, false, false]);
  expect(fewestRunning).toBe(2);
});

describe('kubectl delete node', () => {
  async function deleted(workload: object[], nodePool = {}, before = (_: Scene) => {}) {
    const scene = await aScene({ nodePool: { ...ONE_SIZE, ...nodePool } });
    scene.kubernetes.apply(...workload);
    await scene.untilRunning(1);
    await scene.world.run(10 * SECOND);
    const [{ name: old }] = scene.azure.machines();
    before(scene);
    scene.kubernetes.delete('Node', old);
    return { ...scene, old };
  }

  it('launches a replacement, drains the node and removes the VM', async () => {
    const scene = await deleted([aDeployment()]);
    await untilGone(scene, scene.old);

    expect(scene.azure.journal.map(({ action }) => action)).toEqual(['create', 'update', 'deleteMachines']);
    expect([scene.running().length, scene.kubernetes.evictions().length]).toEqual([1, 1]);
  });

  it('waits for a protected pod for as long as it takes', async () => {
    const scene = await deleted([aDeployment({ annotations: PROTECTED })]);
    await scene.world.run(25 * MINUTE);

    expect([scene.running()[0].spec.nodeName, isTainted(scene, scene.old)]).toEqual([scene.old, true]);
    expect(scene.events('DrainBlocked')[0].message).toMatch(/do-not-disrupt/);
  });

  it('overrides protection once terminationGracePeriod has nearly run out', async () => {
    const workload = [aDeployment({ annotations: PROTECTED }), aPodDisruptionBudget({ minAvailable: 1 })];
    const scene = await deleted(workload, { template: { terminationGracePeriod: '10m' } });
    await scene.world.run(9 * MINUTE);
    expect(scene.running()[0].spec.nodeName).toBe(scene.old);

    await untilGone(scene, scene.old, 3 * MINUTE);
  });

  it('waits for a protected daemon too', async () => {
    const scene = await deleted([aDeployment(), aDaemonSet({ annotations: PROTECTED })]);
    await scene.world.run(6 * MINUTE);

    expect(scene.azure.machines().map(({ name }) => name)).toContain(scene.old);
  });

  it('does not take the VM from under a budgeted pod that came back', async () => {
    const workload = [aDeployment(), aPodDisruptionBudget({ maxUnavailable: 1 })];
    const scene = await deleted(workload, {}, (before) =>
      changeSuccessors(before, { nodeName: before.azure.machines()[0].name }),
    );
    await scene.world.runUntil(() => scene.kubernetes.evictions().length > 0, 5 * MINUTE);
    scene.kubernetes.apply(aPodDisruptionBudget({ maxUnavailable: 0 }));
    await scene.world.run(5 * MINUTE);

    expect(scene.azure.machines().map(({ name }) => name)).toContain(scene.old);
    expect(scene.events('DrainBlocked')[0].message).toMatch(/came back.*PodDisruptionBudget web/);
  });

  it('keeps to terminationGracePeriod when the replacement never comes', async () => {
    const scene = await deleted([aDeployment()], { template: { terminationGracePeriod: '5m' } }, ({ azure }) =>
      azure.neverJoin(),
    );
    await scene.world.run(MINUTE);
    expect([isTainted(scene, scene.old), scene.running().length]).toEqual([true, 1]);

    await scene.world.run(4 * MINUTE);
    expect(scene.kubernetes.podsOn(scene.old)).toEqual([]);
  });

  it('keeps its pods while AKS upgrades the pool, and is released without touching the VM once drained', async () => {
    const scene = await deleted([aDeployment()], {}, ({ azure, ownPools }) => azure.holdPool(ownPools()[0].name));
    cordon(scene, scene.old);
    await scene.world.run(5 * MINUTE);
    expect(scene.running()[0].spec.nodeName).toBe(scene.old);
    scene.kubernetes.scale('web', 0);
    await untilGone(scene, scene.old, 5 * MINUTE);

    expect([scene.azure.machines().length, scene.kubernetes.evictions()]).toEqual([1, []]);
  });
});

describe('housekeeping', () => {
  async function withOneNode() {
    const scene = await aScene({ nodePool: ONE_SIZE, settings: SLOW_TIMERS });
    scene.kubernetes.apply(ballast(1));
    await scene.untilRunning(1);
    await scene.world.run(10 * SECOND);
    return { ...scene, old: scene.azure.machines()[0].name };
  }

  it('releases the Node of a VM that has vanished', async () => {
    const scene = await withOneNode();
    scene.azure.vanish(scene.old);
    await untilGone(scene, scene.old, 4 * MINUTE);

    expect(scene.azure.journal.filter(({ action }) => action === 'deleteMachines')).toEqual([]);
  });

  it('deletes a machine with no Node only when snapshots 15 minutes apart agree, and later its unwanted pool', async () => {
    const scene = await withOneNode();
    const { world, kubernetes, azure, old, ownPools } = scene;
    kubernetes.scale('ballast', 0);
    cordon(scene, old);
    const lift = azure.holdPool(ownPools()[0].name);
    kubernetes.delete('Node', old);
    await world.runUntil(() => !kubernetes.get('Node', old), 5 * MINUTE);
    lift();
    await world.run(15 * MINUTE);
    expect(azure.machines()).toHaveLength(1);

    await world.runUntil(() => azure.machines().length === 0, 10 * MINUTE);
    kubernetes.delete('NodePool', 'default');
    await world.runUntil(() => ownPools().length === 0, 40 * MINUTE);
  });

  it('aborts an operation that hangs after its nodes have joined, and repairs the pool', async () => {
    const { world, kubernetes, azure, ownPools } = await aScene({ settings: SLOW_TIMERS });
    azure.hangOperations();
    kubernetes.apply(ballast(1));
    await world.run(35 * MINUTE);

    expect(ownPools().map(({ provisioningState, count }) => [provisioningState, count])).toEqual([['Succeeded', 1]]);
  });

  it('lifts the taint of a move that went with a lost ledger', async () => {
    const scene = await oversized([aDeployment()], 1);
    await scene.world.runUntil(() => isTainted(scene, scene.old), 10 * MINUTE);
    scene.kubernetes.apply(aPodDisruptionBudget({ minAvailable: 1 }));
    await scene.loseLedger();
    await scene.world.run(3 * MINUTE);

    expect([isTainted(scene, scene.old), scene.kubernetes.evictions()]).toEqual([false, []]);
  });

  it('purges histories after three days', async () => {
    const never = '0 0 0 1 1 *';
    const settings = {
      JOINER_SCALE_SCHEDULE: never,
      JOINER_CONSOLIDATE_SCHEDULE: never,
      JOINER_HOUSEKEEPING_SCHEDULE: never,
    };
    const { world } = await aScene({ settings });
    await world.http('POST', '/api/clusters/demo/workflows', { type: 'housekeep' });
    await world.run(71 * HOUR);
    expect(world.host.instances()).toHaveLength(1);

    await world.run(2 * HOUR);
    expect(world.host.instances()).toEqual([]);
  });
});
