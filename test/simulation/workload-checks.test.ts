import { describe, expect, it } from '@jest/globals';
import { aDeployment, aNodePool, aPod, aPodDisruptionBudget } from '../support/objects.js';
import { watchBills } from './checks/bills.js';
import {
  DO_NOT_DISRUPT,
  EXCLUDED,
  MINUTE,
  MOVE_SINGLE_REPLICAS,
  NODE_POOL,
  SAFE_TO_EVICT,
  SECOND,
  SPOT_TAINT,
} from './facts.js';
import { aRogue, ownedBy, saying } from './rogue.js';

type Rogue = Awaited<ReturnType<typeof aRogue>>;

const nothing = () => {};
const RECREATE = { strategy: { type: 'Recreate' } };

function web(replicas: number, { kind = 'Deployment', spec = {}, annotations = {}, cpu = '100m' } = {}) {
  const deployment = aDeployment({
    replicas,
    cpu,
    annotations: { 'emulator.joiner/ready-after': '25', ...annotations },
  });
  return { ...deployment, kind, spec: { ...deployment.spec, podManagementPolicy: 'Parallel', ...spec } };
}

/** Every pod on the first node, which is tainted. The other two are empty. */
async function draining(objects: object[], prepare: (rogue: Rogue) => unknown = nothing) {
  const rogue = await aRogue();
  const [node, ...others] = rogue.nodes;
  for (const other of others) await rogue.patch(other, { spec: { unschedulable: true } });
  await rogue.start(...objects);
  for (const other of others) await rogue.patch(other, { spec: { unschedulable: null } });
  await prepare(rogue);
  await rogue.world.run(MINUTE);
  await rogue.taint(node);
  return { ...rogue, node, pods: rogue.kubernetes.podsOn(node).map(({ metadata }) => metadata.name) };
}

describe('the check of availability', () => {
  it.each([
    ['a quarter of a Deployment', [web(10)], 2],
    ['one of a small Deployment', [web(3)], 1],
    ['its own maxUnavailable', [web(4, { spec: { strategy: { rollingUpdate: { maxUnavailable: '50%' } } } })], 2],
    ['one of a StatefulSet', [web(8, { kind: 'StatefulSet' })], 1],
    ['all but one under a budget that allows all', [web(4), aPodDisruptionBudget({ maxUnavailable: '100%' })], 3],
  ])('lets %s go, and no more', async (_, objects, allowed) => {
    const { pods, deletePod, violations } = await draining(objects);
    for (const pod of pods.slice(0, allowed)) await deletePod(pod);
    expect(violations).toEqual([]);
    await deletePod(pods[allowed]!);
    expect(violations).toEqual(saying('available'));
  });

  it.each([
    [20, ['with 1 of 3 available']],
    [40, ['with 1 of 3 available']],
    [60, []],
  ])('counts a successor only after minReadySeconds: after %i s it says %j', async (seconds, expected) => {
    const { world, pods, deletePod, violations } = await draining([web(3, { spec: { minReadySeconds: 30 } })]);
    await deletePod(pods[0]!);
    await world.run(seconds * SECOND);
    await deletePod(pods[1]!);
    expect(violations).toEqual(saying(...expected));
  });

  it("lets a stuck rollout's unready pods go, and not its last Ready one", async () => {
    const spec = { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } };
    const stuck = web(2, { spec, annotations: { 'emulator.joiner/never-ready': 'true' } });
    const rogue = await draining([web(2, { spec })], ({ kubernetes }) => kubernetes.apply(stuck));
    const unready = rogue.kubernetes.list('Pod').find(({ metadata }) => !rogue.pods.includes(metadata.name))!;
    await rogue.taint(unready.spec.nodeName!);
    await rogue.deletePod(unready.metadata.name);
    expect(rogue.violations).toEqual([]);
    await rogue.deletePod(rogue.pods[0]!);
    expect(rogue.violations).toEqual(saying('0 of 2 available'));
  });

  it('counts replicas that load balancers cannot reach as gone', async () => {
    const { node, patch, violations } = await draining([web(2), aPodDisruptionBudget({ minAvailable: 1 })]);
    await patch(node, { metadata: { labels: { [EXCLUDED]: 'true' } } });
    expect(violations).toEqual(saying('excluding the node of'));
  });

  const optIn = aNodePool({ annotations: { [MOVE_SINGLE_REPLICAS]: 'true' } });
  const deleted = (rogue: Rogue) => rogue.deleteAsOperator(rogue.nodes[0]);

  it.each<[string, boolean, object[], (rogue: Rogue) => unknown]>([
    ['could surge', false, [web(1), optIn], deleted],
    ['cannot surge, for a saving', false, [web(1, { spec: RECREATE })], nothing],
    ['cannot surge, from a deleted Node', true, [web(1, { spec: RECREATE })], deleted],
    ['cannot surge, where its NodePool allows it', true, [web(1, { spec: RECREATE }), optIn], nothing],
    ['is safe to evict', true, [web(1, { spec: RECREATE, annotations: { [SAFE_TO_EVICT]: 'true' } })], nothing],
    ['the app may not surge', true, [web(1), optIn], ({ witness }) => witness.keepOldRole()],
  ])('of a single replica that %s, allows a restart: %s', async (_, isAllowed, objects, prepare) => {
    const { pods, deletePod, violations } = await draining(objects, prepare);
    await deletePod(pods[0]!);
    expect(violations).toEqual(isAllowed ? [] : saying('single replica web'));
  });

  it('lets a surged pod go once its successor is Ready, and finds one that is left behind', async () => {
    const { world, pods, call, deletePod, leftovers, violations } = await draining([web(1)]);
    await call('PATCH', `namespaces/default/pods/${pods[0]}`, { metadata: { labels: { 'pod-template-hash': null } } });
    await world.run(10 * SECOND);
    expect(leftovers()).toEqual(expect.arrayContaining(saying('is still released', 'is not Ready')));
    await world.run(20 * SECOND);
    await deletePod(pods[0]!);
    expect(violations).toEqual([]);
  });
});

it('fails a removal with no room for the successor, in observe even from a deleted Node', async () => {
  const { witness, kubernetes, nodes, start, taint, deleteAsOperator, deletePod, violations } = await aRogue();
  witness.orders.noteMode('observe');
  await start(web(3, { cpu: '3' }));
  await deleteAsOperator(nodes[0]);
  await taint(nodes[0], 'Deleted');
  await deletePod(kubernetes.podsOn(nodes[0])[0]!.metadata.name);
  expect(violations).toEqual(saying('with no room for it'));
});

it('fails a write to a workload', async () => {
  const { start, call, violations } = await aRogue();
  await start(web(1));
  await call('PATCH', '/apis/apps/v1/namespaces/default/deployments/web', { spec: { replicas: 2 } });
  expect(violations).toEqual(saying('Deployment web was changed'));
});

describe('the check of grace', () => {
  const aSlowPod = (nodeName: string) =>
    aPod({
      ...ownedBy('ReplicaSet'),
      nodeName,
      tolerations: [SPOT_TAINT],
      spec: { terminationGracePeriodSeconds: 120 },
    });

  it.each([
    [undefined, 120, []],
    [undefined, 119, ['given 119 s to stop, not its 120 s']],
    [60, 55, []],
    [60, 1, ['given 1 s']],
  ])("with Azure's deadline in %s s, says of %i s: %j", async (noticeSeconds, givenSeconds, expected) => {
    const { witness, nodes, start, patch, taint, deletePod, violations } = await aRogue(undefined, {
      scaleSetPriority: 'Spot',
    });
    await start(aSlowPod(nodes[0]));
    if (noticeSeconds)
      witness.noteWarning(nodes[0], { type: 'Preempt', deadlineMs: witness.nowMs() + noticeSeconds * SECOND });
    await patch(nodes[0], { spec: { unschedulable: true } });
    await taint(nodes[0]);
    await deletePod('pod', givenSeconds);
    expect(violations).toEqual(saying(...expected));
  });

  it('fails a grace period that is cut short afterwards', async () => {
    const { nodes, start, taint, deletePod, violations } = await aRogue();
    await start(aSlowPod(nodes[0]));
    await taint(nodes[0]);
    await deletePod('pod');
    await deletePod('pod', 0);
    expect(violations).toEqual(saying('given 0 s'));
  });
});

it('does not count an outage against a deadline', async () => {
  const rogue = await aRogue({ template: { terminationGracePeriod: '10m' } });
  const [nodeName] = rogue.nodes;
  await rogue.start(
    ...['early', 'late'].map((name) => aPod({ name, nodeName, annotations: { [DO_NOT_DISRUPT]: 'true' } })),
  );
  await rogue.deleteAsOperator(nodeName);
  await rogue.taint(nodeName);
  await rogue.witness.downtime.during('Storage', () => rogue.world.run(60 * MINUTE));
  await rogue.deletePod('early');
  await rogue.world.run(9 * MINUTE);
  await rogue.deletePod('late');
  expect(rogue.violations).toEqual(saying('protected pod early'));
});

it('fails the removal of a Node from under its pods', async () => {
  const { nodes, start, call, violations } = await aRogue();
  await start(aPod({ nodeName: nodes[0] }));
  await call('DELETE', `nodes/${nodes[0]}`);
  expect(violations).toEqual(saying('from under its running pods'));
});

it('does not let dead VMs that fill a limit excuse a pod that waits', async () => {
  const { world, azure, nodes, start, leftovers } = await aRogue({ limits: { nodes: '3' } });
  await start(web(4, { cpu: '3' }));
  expect(leftovers()).not.toContainEqual(expect.stringContaining('does not run'));
  azure.sicken(nodes[0]);
  await world.run(MINUTE);
  expect(leftovers()).toContainEqual(expect.stringContaining('does not run'));
});

describe('the check of bills', () => {
  const more = { mode: 'User', vmSize: 'Standard_D2s_v5', count: 21, nodeLabels: { [NODE_POOL]: 'default' } } as const;

  it.each<[string, number, (rogue: Rogue) => unknown]>([
    ['is dead and still billed', 91, ({ azure, nodes }) => azure.sicken(nodes[0])],
    ['is empty and still billed', 45, ({ kubernetes }) => kubernetes.delete('Pod', 'pod-0')],
    ['21 VMs were bought', 1, ({ putPool }) => putPool('more', more)],
  ])('says "%s" by minute %i', async (expected, minutes, spoil) => {
    const rogue = await aRogue();
    const tolerations = [{ operator: 'Exists' }];
    await rogue.start(...rogue.nodes.map((nodeName, index) => aPod({ name: `pod-${index}`, nodeName, tolerations })));
    const count = watchBills(rogue.witness, (message) => rogue.violations.push(message));
    const pass = async (length: number) => {
      for (let minute = 0; minute < length; minute++) {
        await rogue.world.run(MINUTE);
        count(true);
      }
    };
    await spoil(rogue);
    await pass(minutes - 2);
    expect(rogue.violations).toEqual([]);
    await pass(2);
    expect(rogue.violations).toEqual(saying(expected));
  });
});
