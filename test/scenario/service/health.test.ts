import { assessHealth } from '../../../shared/reporting/health.js';
import { emptyLedger } from '../../../shared/state/ledger.js';
import { aDeployment, aNode, aNodePool, clusterOf } from '../../support/objects.js';
import { aScene, HOUR, MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';

describe("a NodePool's issues", () => {
  const NOW = Date.parse('2030-01-01T12:00:00Z');
  const labels = { 'karpenter.sh/nodepool': 'default', 'kubernetes.azure.com/agentpool': 'j1' };
  const ago = (ms) => new Date(NOW - ms).toISOString();

  function codes({ nodePool = {}, ready = 1, sick = 0, pool = {}, ledger = {} }) {
    const silent = { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: ago(HOUR) }] };
    const nodes = Array.from({ length: ready + sick }, (_, n) =>
      aNode({ name: `n${n}`, labels, metadata: { creationTimestamp: ago(9 * HOUR) }, status: n < sick ? silent : {} }),
    );
    const healthOf = assessHealth({
      ...clusterOf(aNodePool({ requirements: [ON_DEMAND], ...nodePool }), ...nodes),
      nowMs: NOW,
      installation: 'ours',
      ledger: { ...emptyLedger(NOW), ...ledger },
      pools: [{ name: 'j1', state: 'Succeeded', labels, tags: { 'joiner-installation': 'ours' }, ...pool }],
    });
    return healthOf('default', undefined).issues.map(({ reason }) => reason);
  }

  const two = { spec: { replicas: 2 } };
  const backedOff = (cause, scope = {}) => ({ backoffs: { 'offering/a': { cause, untilMs: NOW + HOUR, scope } } });
  const refused = (reason, atMs = NOW) => ({
    lastDecision: { atMs, unschedulable: [{ reasons: [{ nodePool: 'default', message: 'no quota', ...reason }] }] },
  });
  const noSpot = backedOff('AzureSpotFeatureNotEnabledForSubscription', { capacityType: 'spot' });
  const launching = { launches: [{ spec: { nodePool: 'default' }, claims: [{ ready: false }] }] };

  it.each([
    ['all is well', {}, []],
    ['a size has run out, but nothing waits', { ledger: backedOff('AllocationFailed') }, []],
    ['a group is short', { nodePool: two }, ['BelowDesired']],
    ['a minimum is not met', { nodePool: { annotations: { 'joiner/min-nodes': '2' } } }, ['BelowDesired']],
    ['the missing node is on its way', { nodePool: two, ledger: launching }, []],
    [
      'a group finds no capacity',
      { nodePool: two, ledger: backedOff('AllocationFailed') },
      ['InsufficientCapacity', 'BelowDesired'],
    ],
    ['only spot, which the group does not use, is out', { nodePool: two, ledger: noSpot }, ['BelowDesired']],
    ['pods wait for quota', { ledger: refused({ code: 'Quota' }) }, ['QuotaExceeded']],
    ['pods waited for quota long ago', { ledger: refused({ code: 'Quota' }, NOW - HOUR) }, []],
    ["pods wait for another NodePool's quota", { ledger: refused({ code: 'Quota', nodePool: 'other' }) }, []],
    [
      'it needs spot and there is none',
      { nodePool: { requirements: [{ ...ON_DEMAND, values: ['spot'] }] }, ledger: noSpot },
      ['SpotNotSupported'],
    ],
    ['it can do without spot', { nodePool: { requirements: [] }, ledger: noSpot }, []],
    ['an agent pool has failed', { pool: { state: 'Failed' } }, ['AgentPoolFailed']],
    ["another's agent pool has failed", { pool: { state: 'Failed', tags: {} } }, []],
    ['one node in ten is sick', { ready: 9, sick: 1 }, ['NodesUnhealthy']],
    ['three nodes in ten are sick', { ready: 7, sick: 3 }, ['RepairStopped', 'NodesUnhealthy']],
  ])('when %s', (_, facts, expected) => {
    expect(codes(facts)).toEqual(expected);
  });
});

it('reports a fault and its end in the status and the API, beside the other conditions', async () => {
  const { world, kubernetes, azure, condition, events, untilRunning } = await aScene();
  const listed = async () => (await world.http('GET', '/api/clusters/demo')).body.nodePools;
  const lift = azure.fillSubnet();
  kubernetes.apply(aDeployment(), aNodePool({ name: 'bad', annotations: { 'joiner/spot-max-price': '0' } }));
  await world.runUntil(() => condition('default', 'Healthy')?.reason === 'SubnetIsFull', 10 * MINUTE);

  const badPrice = { message: expect.stringContaining('joiner/spot-max-price') };
  expect(condition('bad', 'Ready')).toMatchObject({ status: 'False', ...badPrice });
  expect(condition('bad', 'Healthy')).toMatchObject({ status: 'False', reason: 'ValidationFailed' });
  expect(events('NodePoolUnhealthy').map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/^SubnetIsFull/),
  );
  expect(await listed()).toMatchObject([
    { name: 'bad', healthy: false, issues: [{ code: 'ValidationFailed', ...badPrice }] },
    {
      name: 'default',
      healthy: false,
      issues: expect.arrayContaining([expect.objectContaining({ code: 'SubnetIsFull' })]),
    },
  ]);

  lift();
  await untilRunning(1, 20 * MINUTE);
  await world.runUntil(() => condition('default', 'Healthy').status === 'True', 5 * MINUTE);
  await world.run(MINUTE);
  const { status } = kubernetes.get('NodePool', 'default');
  expect(status).toMatchObject({ nodes: 1, resources: { nodes: '1', cpu: '2' } });
  expect(status.conditions.map((each) => each.status)).toEqual(Array(7).fill('True'));
  expect((await listed())[1]).toMatchObject({
    mode: 'active',
    healthy: true,
    readyNodes: 1,
    resources: status.resources,
  });
});

it('names the capacity that pending pods wait for', async () => {
  const { world, kubernetes, condition } = await aScene({ nodePool: { requirements: [ON_DEMAND, ofSizes('D2s_v5')] } });
  world.azure.limitCapacity();
  kubernetes.apply(aDeployment());
  await world.runUntil(() => condition('default', 'Healthy')?.reason === 'InsufficientCapacity', 15 * MINUTE);

  expect(condition('default', 'Healthy').message).toMatch(/AllocationFailed/);
});

it('names the quota that keeps a node group short, though Azure was never asked', async () => {
  const { world, azure, condition } = await aScene({
    nodePool: { spec: { replicas: 2 }, requirements: [ON_DEMAND, ofSizes('D4as_v5')] },
  });
  azure.subscription.setQuota('standardDASv5Family', { limit: 0 });
  await world.runUntil(() => condition('default', 'Healthy')?.reason === 'QuotaExceeded', 2 * MINUTE);

  expect(condition('default', 'Healthy').message).toMatch(/has 0 left.*BelowDesired: 0 of 2 nodes Ready/);
  expect(azure.journal).toEqual([]);
});
