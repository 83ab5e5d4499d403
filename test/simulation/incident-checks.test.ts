import { describe, expect, it } from '@jest/globals';
import { aPod } from '../support/objects.js';
import { DO_NOT_DISRUPT, MINUTE, NODE_POOL, SECOND, SPOT_TAINT } from './facts.js';
import { aRogue, budgeted, ownedBy, saying } from './rogue.js';

const CLOSED = budgeted({ nodes: '0' });
const SPOT = { scaleSetPriority: 'Spot' };
const aProtectedPod = (name: string, nodeName: string, annotations = {}) =>
  aPod({
    ...ownedBy('ReplicaSet'),
    name,
    nodeName,
    tolerations: [SPOT_TAINT],
    annotations: { [DO_NOT_DISRUPT]: 'true', ...annotations },
  });

describe('a protected pod under an eviction notice', () => {
  const unexcused = ['not tainted', 'protected pod'];

  it.each([
    ['may go from a cordoned spot node', SPOT, true, 30, []],
    ['stays on a node that is not cordoned', SPOT, false, 30, unexcused],
    ['stays once the deadline has passed', SPOT, true, -1, unexcused],
    ['stays on an on-demand node', {}, true, 30, unexcused],
  ])('%s', async (_, agentPool, unschedulable, secondsLeft, expected) => {
    const { witness, nodes, start, patch, deletePod, violations } = await aRogue(CLOSED, agentPool);
    await start(aProtectedPod('pod', nodes[0]));
    witness.noteWarning(nodes[0], { type: 'Preempt', deadlineMs: witness.nowMs() + secondsLeft * SECOND });
    await patch(nodes[0], { spec: { unschedulable } });
    await deletePod('pod');
    expect(violations).toEqual(saying(...expected));
  });
});

describe('a reason that lifts the budgets', () => {
  it.each(['Evicted', 'Maintenance', 'ScaledDown'])('is not believed without cause: %s', async (reason) => {
    const { nodes, taint, violations } = await aRogue({ spec: { replicas: 3 } });
    await taint(nodes[0], reason);
    expect(violations).toEqual(saying(`${reason} without cause`));
  });

  it('is believed of a node under warning, and of a node group that is too large', async () => {
    const { witness, nodes, taint, violations } = await aRogue({ spec: { ...CLOSED.spec, replicas: 2 } });
    witness.noteWarning(nodes[0], { type: 'Redeploy', deadlineMs: witness.nowMs() + MINUTE });
    await taint(nodes[0], 'Maintenance');
    await taint(nodes[1], 'ScaledDown');
    expect(violations).toEqual([]);
  });
});

describe('the check of repairs', () => {
  async function withSickNodes(sick: number, count: number, minutes = 10) {
    const rogue = await aRogue(CLOSED, { count });
    await rogue.world.run(MINUTE);
    for (const node of rogue.nodes.slice(0, sick)) rogue.azure.sicken(node, 'KernelDeadlock');
    await rogue.world.run(minutes * MINUTE);
    return rogue;
  }

  it.each([
    [2, 10, 10, []],
    [0, 10, 10, ['broke the budget', 'before its time']],
    [1, 10, 9, ['broke the budget', 'before its time']],
    [2, 9, 10, ['over 20% of default']],
    [1, 5, 10, ['before a replacement was Ready']],
  ])('with %i of %i nodes sick for %i minutes says %j', async (sick, count, minutes, expected) => {
    const { nodes, taint, violations } = await withSickNodes(sick, count, minutes);
    await taint(nodes[0], 'Unhealthy');
    expect(violations).toEqual(saying(...expected));
  });

  it('counts sick nodes of other owners against the cluster', async () => {
    const { world, azure, nodes, taint, violations } = await withSickNodes(1, 6, 1);
    for (const { name } of azure.machines('system')) azure.sicken(name);
    await world.run(10 * MINUTE);
    await taint(nodes[0], 'Unhealthy');
    expect(violations).toEqual(saying('over 20% of the cluster'));
  });

  it('lets a small group repair one node at a time', async () => {
    const { world, azure, nodes, taint, violations } = await withSickNodes(2, 3, 1);
    azure.addPool('many', { count: 6 });
    await world.run(9 * MINUTE);
    azure.addPool('new', { nodeLabels: { [NODE_POOL]: 'default' } });
    await taint(nodes[0], 'Unhealthy');
    expect(violations).toEqual([]);
    await taint(nodes[1], 'Unhealthy');
    expect(violations).toEqual(saying(`beside ${nodes[0]}`));
  });

  it('lets dead nodes go above 20% only once a fresh node has worked, and three at a time', async () => {
    const { world, azure, nodes, taint, violations } = await aRogue(CLOSED, { count: 10 });
    await world.run(MINUTE);
    for (const node of nodes.slice(0, 5)) azure.sicken(node);
    await world.run(31 * MINUTE);
    await taint(nodes[0], 'Unhealthy');
    expect(violations.splice(0)).toEqual(saying('over 20%'));
    azure.addPool('fresh', { nodeLabels: { [NODE_POOL]: 'default' } });
    for (const node of nodes.slice(1, 4)) await taint(node, 'Unhealthy');
    expect(violations).toEqual(saying(`${nodes[3]} was repaired while over 20%`));
  });

  it('lets a repair override a protection only as its 15 minutes end, and never of a pod that serves', async () => {
    const { world, nodes, start, taint, deletePod, violations } = await withSickNodes(1, 6);
    const unready = ['early', 'late'].map((name) =>
      aProtectedPod(name, nodes[0], { 'emulator.joiner/never-ready': 'true' }),
    );
    await start(...unready, aProtectedPod('serving', nodes[0]));
    await taint(nodes[0], 'Unhealthy');
    await world.run(14 * MINUTE);
    await deletePod('early');
    await world.run(30 * SECOND);
    await deletePod('late');
    await deletePod('serving');
    expect(violations).toEqual(saying('protected pod early', 'protected pod serving'));
  });
});

it("lets a silent node's VM go with pods that were told to stop, and with no others", async () => {
  const { world, azure, nodes, start, taint, deletePod, violations } = await aRogue();
  await start(...['told', 'untold'].map((name) => aPod({ ...ownedBy('ReplicaSet'), name, nodeName: nodes[0] })));
  azure.sicken(nodes[0]);
  await world.run(MINUTE);
  await taint(nodes[0]);
  await deletePod('told');
  azure.agentPools.deleteMachines('own', [nodes[0]]);
  expect(violations).toEqual(saying('undrained: untold'));
});
