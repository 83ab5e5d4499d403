import { aDeployment, aNodeClass, aPodDisruptionBudget } from '../../support/objects.js';
import { aScene, HOUR, MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';
import { aFleet, IMAGE, namesOf } from '../../support/upgrade.js';

const RELEASE = '202701.05.0';

it('rolls a release over 100 nodes within every budget, through host restarts', async () => {
  const fleet = await aFleet(100, {
    nodePool: { spec: { disruption: { consolidateAfter: 'Never', budgets: [{ nodes: '20' }] } } },
  });
  const { world, kubernetes } = fleet;
  kubernetes.apply(aPodDisruptionBudget({ maxUnavailable: 10 }));
  const seen = { fewestRunning: 100, mostLeaving: 0 };
  const [running, leaving] = [new Set(fleet.running().map(({ metadata }) => metadata.name)), new Set<string>()];
  kubernetes.onChange(({ object: { kind, metadata, status }, after }) => {
    const track = (names: Set<string>, holds: unknown) =>
      after && holds ? names.add(metadata.name) : names.delete(metadata.name);
    if (kind === 'Pod') track(running, status?.phase === 'Running' && !metadata.deletionTimestamp);
    if (kind === 'Node') track(leaving, metadata.annotations?.['joiner/move']);
    seen.fewestRunning = Math.min(seen.fewestRunning, running.size);
    seen.mostLeaving = Math.max(seen.mostLeaving, leaving.size);
  });
  await fleet.release(RELEASE);
  for (const minutes of [1, 4, 4]) {
    await world.run(minutes * MINUTE);
    await world.restartHost();
  }

  expect(await fleet.untilEnded(1, 2 * HOUR)).toMatchObject({ status: 'succeeded', result: { replaced: 100 } });
  expect(fleet.labelled(IMAGE)).toEqual(Array(100).fill(expect.stringContaining(RELEASE)));
  expect(seen.fewestRunning).toBeGreaterThanOrEqual(90);
  expect(seen.mostLeaving).toBeGreaterThan(1);
  expect(seen.mostLeaving).toBeLessThanOrEqual(20);
  expect(world.azure.requests.throttled).toBeUndefined();
}, 900_000);

it.each(['neverJoins', 'turnsNotReady', 'crashesPods'])(
  'pays one canary for an image that %s, and loses no healthy node',
  async (fault) => {
    const fleet = await aFleet(2, { nodePool: { annotations: {} } });
    await fleet.release(RELEASE, { fault });
    expect(await fleet.untilEnded()).toMatchObject({
      status: 'failed',
      error: expect.stringMatching(`${RELEASE} is rejected`),
    });
    await fleet.world.runUntil(() => namesOf(fleet).length === 2 && fleet.running().length === 2, 20 * MINUTE);
    await fleet.world.run(3 * MINUTE);

    expect([namesOf(fleet), (await fleet.runs()).length]).toEqual([fleet.original, 1]);
    fleet.kubernetes.scale('web', 3);
    await fleet.untilRunning(3);
    expect(fleet.labelled(IMAGE).join()).not.toContain(RELEASE);
  },
);

it('waits until an image is old enough', async () => {
  const fleet = await aFleet(1, { nodePool: { annotations: { 'joiner/min-image-age': '5m', 'joiner/soak': '1m' } } });
  await fleet.release(RELEASE);
  await fleet.world.run(4 * MINUTE);
  expect(await fleet.runs()).toEqual([]);

  expect(await fleet.untilEnded()).toMatchObject({ status: 'succeeded' });
});

it('holds a pinned class at its image, and returns it to the latest when unpinned', async () => {
  const fleet = await aFleet(1);
  const pinned = fleet.labelled(IMAGE)[0].split('-').at(-1);
  fleet.kubernetes.apply(aNodeClass({ spec: { imageVersion: pinned } }));
  await fleet.release(RELEASE);
  fleet.change({ labels: { 'ssh-key': 'two' } });
  expect(await fleet.untilEnded()).toMatchObject({ status: 'succeeded' });
  expect([fleet.labelled('ssh-key'), fleet.labelled(IMAGE)]).toEqual([['two'], [expect.stringContaining(pinned)]]);

  fleet.kubernetes.apply(aNodeClass());
  expect(await fleet.untilEnded(2)).toMatchObject({ status: 'succeeded' });
  expect(fleet.labelled(IMAGE)).toEqual([expect.stringContaining(RELEASE)]);
});

it('spends no canary on a control plane upgrade while the only image with its version is too young', async () => {
  const fleet = await aFleet(1, { nodePool: { annotations: { 'joiner/min-image-age': '7d', 'joiner/soak': '1m' } } });
  await fleet.release(RELEASE);
  fleet.azure.upgradeControlPlane(fleet.azure.profile.kubernetesVersion.replace(/\d+$/, '99'));
  await fleet.world.run(3 * MINUTE);
  expect([await fleet.runs(), fleet.events('UpgradeBlocked')[0].message]).toEqual([
    [],
    expect.stringMatching(/too young/),
  ]);
  expect(fleet.events('ValidationWarning')[0].message).toMatch(/min-image-age: is a week or more/);

  fleet.change({ labels: { 'ssh-key': 'two' } });
  await fleet.untilEnded();
  expect(fleet.labelled('ssh-key')).toEqual(['two']);
});

it('leaves a first image whose nodes all fall over, once AKS has another', async () => {
  const { world, kubernetes, events, untilRunning, running } = await aScene({
    nodePool: { requirements: [ON_DEMAND, ofSizes('D2s_v5')] },
    // No upgrade can come to the rescue.
    clusters: [{ name: 'demo', mode: 'provision-only' }],
    behaviour: { bootMs: [20_000, 30_000], newPoolMs: 0 },
  });
  const verdicts = async () => (await world.http('GET', '/api/clusters/demo')).body.images;
  world.azure.releaseImage(RELEASE, { fault: 'turnsNotReady' });
  kubernetes.apply(aDeployment({ replicas: 3, cpu: 1.5 }));
  await untilRunning(3);
  await world.publish({ eventType: 'Joiner.NodeImage.Released' });
  await world.run(2 * MINUTE);
  expect(await verdicts()).toContainEqual(expect.objectContaining({ verdict: 'approved', newest: true }));

  world.azure.releaseImage('202701.12.0');
  await world.publish({ eventType: 'Joiner.NodeImage.Released' });
  await world.run(HOUR);

  const imageUnder = ({ spec }) => kubernetes.get('Node', spec.nodeName).metadata.labels[IMAGE];
  expect(running().map(imageUnder)).toEqual(Array(3).fill(expect.stringContaining('202701.12.0')));
  expect(events('ImageRejected')[0].message).toMatch(`${RELEASE} is rejected`);
  expect(await verdicts()).toContainEqual(expect.objectContaining({ verdict: 'approved', newest: true }));
});

it('keeps a good first image through an outage of all its young nodes', async () => {
  const fleet = await aFleet(3, { nodePool: { annotations: { 'joiner/min-image-age': '6d' } } });
  await fleet.release(RELEASE, { fault: 'crashesPods' });
  await fleet.world.run(5 * MINUTE);
  const cures = fleet.original.map((name) => fleet.azure.sicken(name));
  await fleet.world.run(8 * MINUTE);
  for (const cure of cures) cure();
  fleet.kubernetes.scale('web', 8);
  await fleet.untilRunning(8);

  expect(fleet.events('ImageRejected')).toEqual([]);
  expect(fleet.labelled(IMAGE).join()).not.toContain(RELEASE);
});

it('repairs, and does not delete, the Failed pool that is the last way to a pinned image', async () => {
  const fleet = await aFleet(0, { nodePool: { consolidateAfter: '0s' } });
  const { world, kubernetes, ownPools } = fleet;
  const scale = (replicas: number) => kubernetes.apply(aDeployment({ replicas, cpu: 1.5 }));
  world.azure.takeDown('putSnapshot', 'forbidden');
  scale(1);
  await fleet.untilRunning(1);
  await world.publish({ eventType: 'Joiner.NodeImage.Released' });
  await world.run(MINUTE);
  scale(0);
  await world.run(10 * MINUTE);
  await fleet.release(RELEASE);
  kubernetes.apply(aNodeClass({ spec: { imageVersion: RELEASE } }));
  scale(1);
  await fleet.untilRunning(1);
  await fleet.release('202701.12.0');
  scale(0);
  await world.run(10 * MINUTE);

  world.azure.behaviour.listsUnallocatedMachines = true;
  const lift = world.azure.limitCapacity({ size: 'Standard_D2s_v5' });
  scale(1);
  await world.runUntil(() => ownPools().some((pool) => pool.provisioningState === 'Failed'), 10 * MINUTE);
  lift();
  await world.runUntil(() => fleet.running().length === 1, 70 * MINUTE);

  expect(fleet.labelled(IMAGE)).toEqual([expect.stringContaining(RELEASE)]);
});
