import { describe, expect, it } from '@jest/globals';
import { aDeployment, aPodDisruptionBudget } from '../support/objects.js';
import { aScene, MINUTE, ofSizes, SECOND } from '../support/scene.js';
import { startChecks } from './checks/index.js';
import { findLeftovers } from './checks/leftovers.js';
import { CAPACITY_TYPE, DO_NOT_DISRUPT, isWork, SPOT_TAINT } from './facts.js';
import { byRelay, giveNotice } from './incidents.js';
import { Witness } from './witness.js';

const LIMIT_MS = 5 * MINUTE;

/** Spot nodes under the simulation's checks. Each has one pod, which an annotation and a budget both protect. */
async function aSpotCluster(nodes: number, behaviour = {}) {
  const scene = await aScene({
    behaviour: { bootMs: [15 * SECOND, 20 * SECOND], newPoolMs: 0, ...behaviour },
    nodePool: { requirements: [{ key: CAPACITY_TYPE, operator: 'In', values: ['spot'] }, ofSizes('D2s_v5')] },
  });
  const { world, kubernetes } = scene;
  const witness = new Witness(world);
  const violations: string[] = [];
  startChecks(witness, (message) => violations.push(message));
  kubernetes.apply(
    aDeployment({ replicas: nodes, cpu: 1, tolerations: [SPOT_TAINT], annotations: { [DO_NOT_DISRUPT]: 'true' } }),
    aPodDisruptionBudget({ maxUnavailable: 0 }),
  );
  await scene.untilRunning(nodes);
  expect(scene.nodes()).toHaveLength(nodes);
  return {
    ...scene,
    witness,
    /** Every pod runs on a live VM, and nothing else is left. */
    async expectRecovery(maxMs: number) {
      const alive = () => new Set(scene.azure.machines().map(({ name }) => name));
      const onLiveVms = (names = alive()) => scene.running().filter(({ spec }) => names.has(spec.nodeName));
      await world.runUntil(() => onLiveVms().length === nodes, maxMs);
      for (let waits = 0; waits < 30 && findLeftovers(witness).length > 0; waits++) await world.run(25 * SECOND);
      expect([...violations, ...findLeftovers(witness)]).toEqual([]);
      expect(scene.azure.machines()).toHaveLength(nodes);
    },
  };
}

describe('a cluster of 200 spot nodes', () => {
  it(
    'outlives the eviction of half of them at once, first with a notice and then with none',
    async () => {
      const { world, kubernetes, azure, witness, expectRecovery } = await aSpotCluster(200);
      const half = () => azure.machines().filter((_, index) => index % 2 === 0);
      const unwarned: number[] = [];
      const stopWatching = azure.beforeVmDeleted(({ name }) =>
        unwarned.push(kubernetes.podsOn(name).filter((pod) => isWork(pod) && !pod.metadata.deletionTimestamp).length),
      );
      for (const machine of half()) giveNotice(witness, machine, 30 * SECOND, byRelay);
      await world.run(30 * SECOND);
      stopWatching();
      expect(unwarned).toEqual(Array(100).fill(0));
      await expectRecovery(5 * MINUTE);

      for (const { name } of half()) azure.evict(name, { noticeMs: 0 });
      await expectRecovery(8 * MINUTE);
    },
    LIMIT_MS,
  );
});

it(
  'does not wait for evicted VMs that their pool still counts',
  async () => {
    const { azure, expectRecovery } = await aSpotCluster(9, { countLagMs: 24 * 60 * MINUTE });
    for (const { name } of azure.machines().slice(0, 2)) azure.evict(name, { noticeMs: 0 });
    await expectRecovery(8 * MINUTE);
  },
  LIMIT_MS,
);
