import { templateHash } from '../../../shared/provider/template-hash.js';
import { aNodeClass, aNodePool, aPodDisruptionBudget, clusterOf } from '../../support/objects.js';
import { MINUTE, ON_DEMAND, ofSizes, SECOND } from '../../support/scene.js';
import { aFleet, namesOf, WORKFLOWS } from '../../support/upgrade.js';

const NEW_KEY = { labels: { 'ssh-key': 'two' } };

describe('the template hash', () => {
  const hashOf = (nodePool = {}, nodeClass = {}) => {
    const { nodePools, nodeClasses } = clusterOf(aNodePool(nodePool), aNodeClass(nodeClass));
    return templateHash(nodePools[0], nodeClasses[0], 'on-demand');
  };

  it('is what released versions wrote on Nodes', () => {
    expect(hashOf({ labels: { team: 'a' }, taints: [{ key: 'a', effect: 'NoSchedule' }] }, { maxPods: 50 })).toBe(
      '1:fp6rsjpex5ir',
    );
  });

  it.each([
    [{ weight: 5, limits: { cpu: 10 }, spec: { disruption: { consolidateAfter: '1h' } } }, {}, false],
    [{ annotations: { 'joiner/live-labels': 'a=b', 'joiner/spot-max-price': '0.1' } }, {}, false],
    [{}, { spec: { tags: { a: 'b' }, imageVersion: '202601.05.0' } }, false],
    [NEW_KEY, {}, true],
    [{ startupTaints: [{ key: 'a', effect: 'NoSchedule' }] }, {}, true],
    [{}, { osDiskSizeGB: 64 }, true],
  ])('with %j and %j changes: %s', (nodePool, nodeClass, changes) => {
    expect(hashOf(nodePool, nodeClass) !== hashOf()).toBe(changes);
  });
});

it('rolls a new label out with one canary first, and a dry run says so beforehand', async () => {
  const fleet = await aFleet(3);
  await fleet.world.run(10 * SECOND);
  fleet.change(NEW_KEY);
  const { body: plan } = await fleet.world.http('POST', WORKFLOWS, { type: 'upgrade', dryRun: true });
  expect([plan.drifted.length, plan.launch.length, plan.canary.soakSeconds]).toEqual([3, 1, 60]);

  await fleet.world.runUntil(() => fleet.events('CanaryPassed').length > 0, 10 * MINUTE);
  expect(namesOf(fleet)).toEqual([...fleet.original, expect.any(String)]);
  expect(await fleet.untilEnded()).toMatchObject({ status: 'succeeded', result: { replaced: 3 } });
  expect(fleet.labelled('ssh-key')).toEqual(['two', 'two', 'two']);
});

it('stamps a Node from an earlier release, and does not replace it', async () => {
  const { world, kubernetes, nodes, runs } = await aFleet(1);
  const { name, annotations } = nodes()[0].metadata;
  kubernetes.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, annotations: { 'joiner/template-hash': '0:old' } },
  });
  await world.run(3 * MINUTE);

  expect([nodes()[0].metadata.annotations, await runs()]).toEqual([annotations, []]);
});

it.each([
  ['replaces', NEW_KEY],
  ['keeps', {}],
])('%s a Node that has lost its hash, when the template has changed by %j', async (fate, change) => {
  const fleet = await aFleet(1);
  // Applying removes only what an earlier apply set.
  for (const annotations of [{ 'joiner/template-hash': '' }, {}])
    fleet.kubernetes.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name: fleet.original[0], annotations } });
  expect(fleet.nodes()[0].metadata.annotations).not.toHaveProperty('joiner/template-hash');
  fleet.change(change);
  await fleet.world.run(3 * MINUTE);

  expect(await fleet.runs()).toHaveLength(fate === 'replaces' ? 1 : 0);
});

it('follows the control plane', async () => {
  const fleet = await aFleet(2);
  const [major, minor] = fleet.azure.profile.kubernetesVersion.split('.').map(Number);
  fleet.azure.upgradeControlPlane(`${major}.${minor + 1}.1`);

  expect(await fleet.untilEnded()).toMatchObject({ status: 'succeeded' });
  expect(fleet.nodes().map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
    Array(2).fill(`v${major}.${minor + 1}.1`),
  );
});

it('fails a node whose drain is blocked and goes on, and takes it when forced', async () => {
  const fleet = await aFleet(2);
  const held = fleet.running()[0];
  fleet.kubernetes.apply(
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: held.metadata.name, labels: { held: 'yes' } } },
    aPodDisruptionBudget({ labels: { held: 'yes' }, minAvailable: 1 }),
  );
  fleet.change(NEW_KEY);
  const first = await fleet.untilEnded();
  expect([first.status, first.result.replaced, first.error]).toEqual([
    'failed',
    1,
    expect.stringMatching(/PodDisruptionBudget web/),
  ]);

  await fleet.world.http('POST', WORKFLOWS, { type: 'upgrade', force: true });
  expect(await fleet.untilEnded(2)).toMatchObject({ status: 'succeeded' });
  expect(fleet.labelled('ssh-key')).toEqual(['two', 'two']);
});

it('says when no replacement can be bought, and drains first only once that is allowed', async () => {
  const fleet = await aFleet(2, { nodePool: { limits: { nodes: 2 } } });
  fleet.change(NEW_KEY);
  await fleet.world.run(2 * MINUTE);
  expect([namesOf(fleet), fleet.events('UpgradeBlocked')[0].message]).toEqual([
    fleet.original,
    expect.stringMatching(/limit/),
  ]);

  let fewestRunning = 2;
  fleet.kubernetes.onChange(() => (fewestRunning = Math.min(fewestRunning, fleet.running().length)));
  fleet.change({ ...NEW_KEY, annotations: { 'joiner/max-unavailable': '1' } });
  expect(await fleet.untilEnded()).toMatchObject({ status: 'succeeded' });
  await fleet.untilRunning(2);
  expect([fleet.labelled('ssh-key'), fewestRunning]).toEqual([['two', 'two'], 1]);
});

it('keeps to a maintenance window, and warns that a scheduled budget is none', async () => {
  const budgets = [{ nodes: '1', reasons: ['Drifted'], schedule: '0 3 29 2 *', duration: '1h' }];
  const fleet = await aFleet(1, { nodePool: { spec: { disruption: { budgets } } } });
  const inTokyo = (minutes: number) =>
    new Date(fleet.world.clock.nowMs() + (9 * 60 + minutes) * MINUTE).toISOString().slice(11, 16);
  fleet.change({
    ...NEW_KEY,
    annotations: { 'joiner/maintenance-window': `daily ${inTokyo(5)}-${inTokyo(60)} Asia/Tokyo` },
  });
  await fleet.world.run(3 * MINUTE);
  expect([namesOf(fleet), fleet.events('UpgradeBlocked')[0].message]).toEqual([
    fleet.original,
    expect.stringMatching(/opens at/),
  ]);
  expect(fleet.events('PlanWarning')[0].message).toMatch(/unlimited .* Drifted outside its scheduled windows/);

  expect(await fleet.untilEnded()).toMatchObject({ status: 'succeeded' });
});

it('can be paused, resumed and cancelled, and stays cancelled until it is asked for', async () => {
  const fleet = await aFleet(2);
  const { world } = fleet;
  fleet.change({ requirements: [ON_DEMAND, ofSizes('D4s_v5')] });
  const { id } = (await world.http('POST', WORKFLOWS, { type: 'upgrade' })).body;
  const steer = async (verb: string) => (await world.http('POST', `${WORKFLOWS}/${id}/${verb}`)).status;
  await world.runUntil(() => namesOf(fleet).length === 3, MINUTE);
  await steer('pause');
  await world.run(5 * MINUTE);
  expect((await world.http('GET', `${WORKFLOWS}/${id}`)).body).toMatchObject({ status: 'running', paused: true });
  expect(fleet.events('CanaryPassed')).toEqual([]);

  expect([await steer('resume'), await steer('cancel'), await steer('resume')]).toEqual([202, 202, 409]);
  expect(await fleet.untilEnded()).toMatchObject({ status: 'cancelled' });
  await world.run(MINUTE);
  expect(fleet.events('DisruptionAbandoned')[0].message).toMatch(/stays for now, because the upgrade was cancelled/);
  expect([fleet.running().length, (await fleet.runs()).length, await steer('cancel')]).toEqual([2, 1, 409]);
  expect((await world.http('POST', WORKFLOWS, { type: 'upgrade', forse: true })).body.detail).toMatch(/forse/);
});
