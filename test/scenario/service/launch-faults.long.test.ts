import { isReady } from '../../../emulator/kubernetes/state/objects.js';
import { aDeployment, aNodePool } from '../../support/objects.js';
import { aScene, HOUR, inZones, MINUTE, ON_DEMAND, ofSizes, type Scene, SECOND } from '../../support/scene.js';

const pool = (...sizes: string[]) => ({ requirements: [ON_DEMAND, inZones('eastus-1'), ofSizes(...sizes)] });
/** The first size is the cheaper. */
const TWO_FAMILIES = pool('D4as_v5', 'D4s_v5');
const large = (replicas: number) => aDeployment({ replicas, cpu: 3 });

function machinesBySize({ ownPools }: Scene) {
  const sizes = {};
  for (const { vmSize, machines } of ownPools()) {
    if (machines.length > 0) sizes[vmSize] = (sizes[vmSize] ?? 0) + machines.length;
  }
  return sizes;
}

function expectNoCountBelowMachines({ azure }: Scene) {
  expect(azure.journal.filter(({ action, count, machines }) => action === 'update' && count < machines.length)).toEqual(
    [],
  );
}

describe('when Azure is short of capacity', () => {
  it('the remainder is replanned at once, with no timer', async () => {
    const scene = await aScene({ nodePool: TWO_FAMILIES, settings: { JOINER_SCALE_SCHEDULE: '0 0 0 1 1 *' } });
    const { world, kubernetes, untilRunning, events } = scene;
    world.azure.limitCapacity({ size: 'Standard_D4as_v5' });
    kubernetes.apply(large(2));
    await world.run(SECOND);
    await world.publish({ eventType: 'Joiner.Scale.Requested' });
    await untilRunning(2, 6 * MINUTE);

    expect(machinesBySize(scene)).toEqual({ Standard_D4s_v5: 2 });
    expect(events('InsufficientCapacityError')[0].message).toMatch(/Standard_D4as_v5.*AllocationFailed/);
  });

  it.each([
    { failedPoolAcceptsDeleteMachines: false, listsUnallocatedMachines: false },
    { failedPoolAcceptsDeleteMachines: true, listsUnallocatedMachines: true },
  ])('what arrived is kept, the shortfall goes elsewhere and the pool is repaired (%o)', async (behaviour) => {
    const scene = await aScene({ nodePool: TWO_FAMILIES, behaviour });
    scene.world.azure.limitCapacity({ size: 'Standard_D4as_v5', machines: 7 });
    scene.kubernetes.apply(large(10));
    await scene.untilRunning(10, 12 * MINUTE);
    await scene.world.run(3 * MINUTE);

    expect(machinesBySize(scene)).toEqual({ Standard_D4as_v5: 7, Standard_D4s_v5: 3 });
    expect(scene.ownPools().map(({ count, provisioningState }) => [count, provisioningState])).toEqual([
      [7, 'Succeeded'],
      [3, 'Succeeded'],
    ]);
    expectNoCountBelowMachines(scene);
  });

  it('an operation that hangs has a deadline, and stalls no other pool meanwhile', async () => {
    const scene = await aScene({ nodePool: TWO_FAMILIES });
    const { world, kubernetes, azure, untilRunning } = scene;
    world.azure.limitCapacity({ size: 'Standard_D4as_v5', machines: 7 });
    azure.hangOperations({ size: 'Standard_D4as_v5' });
    kubernetes.apply(large(10));
    await untilRunning(7);
    kubernetes.apply(
      aDeployment({ name: 'other', cpu: 3, nodeSelector: { 'node.kubernetes.io/instance-type': 'Standard_D4s_v5' } }),
    );
    await untilRunning(8, 4 * MINUTE);
    await untilRunning(11, 25 * MINUTE);
    await world.run(3 * MINUTE);

    expect(machinesBySize(scene)).toEqual({ Standard_D4as_v5: 7, Standard_D4s_v5: 4 });
    expect(scene.ownPools().every(({ count, machines }) => count === machines.length)).toBe(true);
  });

  it('spot that is sold out falls back to on-demand', async () => {
    const { world, kubernetes, untilRunning, nodes } = await aScene({
      nodePool: { requirements: [ofSizes('D4s_v5')] },
    });
    world.azure.limitCapacity({ capacityType: 'spot', machines: 3 });
    kubernetes.apply(
      aDeployment({
        replicas: 4,
        cpu: 3,
        tolerations: [{ key: 'kubernetes.azure.com/scalesetpriority', operator: 'Exists' }],
      }),
    );
    await untilRunning(4);

    expect(
      nodes()
        .map(({ metadata }) => metadata.labels['karpenter.sh/capacity-type'])
        .sort(),
    ).toEqual(['on-demand', 'spot', 'spot', 'spot']);
  });
});

describe('quota', () => {
  it('is checked before asking: what is left is used, and another family takes the rest', async () => {
    const scene = await aScene({ nodePool: TWO_FAMILIES });
    scene.azure.subscription.setQuota('standardDASv5Family', { limit: 100, usedElsewhere: 56 });
    scene.kubernetes.apply(large(16));
    await scene.untilRunning(16);

    expect(machinesBySize(scene)).toEqual({ Standard_D4as_v5: 11, Standard_D4s_v5: 5 });
    expect(scene.events('InsufficientCapacityError')).toEqual([]);
  });

  it('that someone else took since it was read backs the family off on the first refusal', async () => {
    const scene = await aScene({ nodePool: TWO_FAMILIES });
    scene.azure.subscription.setQuota('standardDASv5Family', { limit: 0, hidden: true });
    scene.kubernetes.apply(large(2));
    await scene.untilRunning(2);

    expect(machinesBySize(scene)).toEqual({ Standard_D4s_v5: 2 });
    expect(scene.events('InsufficientCapacityError')).toHaveLength(1);
  });
});

describe('a fault in the configuration', () => {
  it.each([
    ['SubnetIsFull', ({ azure }: Scene) => azure.fillSubnet()],
    ['RequestDisallowedByPolicy', ({ azure }: Scene) => azure.denyByPolicy()],
  ])('such as %s is reported on the NodePool and not tried on other sizes', async (reason, cause) => {
    const scene = await aScene({ nodePool: TWO_FAMILIES });
    const { world, kubernetes, condition, events, untilRunning } = scene;
    const lift = cause(scene);
    kubernetes.apply(large(1));
    await world.run(12 * MINUTE);

    expect(condition('default', 'LaunchHealthy')).toMatchObject({ status: 'False', reason });
    expect(events(reason).length).toBeGreaterThan(0);
    expect(events('Launching').every(({ message }) => message.includes('Standard_D4as_v5'))).toBe(true);

    lift();
    await untilRunning(1, 15 * MINUTE);
    await world.run(MINUTE);
    expect(condition('default', 'LaunchHealthy').status).toBe('True');
  });
});

describe('machines that never join', () => {
  it("keep a NodePool's only family off offer for ten minutes, not an hour", async () => {
    const scene = await aScene({ nodePool: pool('D4s_v5') });
    scene.azure.neverJoin({ machines: 1 });
    scene.kubernetes.apply(large(1));
    await scene.untilRunning(1, 35 * MINUTE);
    expect(scene.events('NodeNeverJoined')).toHaveLength(1);
  });

  it('keep their family off offer for an hour once another has worked', async () => {
    const scene = await aScene({ nodePool: TWO_FAMILIES });
    scene.azure.neverJoin({ size: 'Standard_D4as_v5' });
    scene.kubernetes.apply(large(1));
    await scene.untilRunning(1, 25 * MINUTE);
    await scene.world.run(20 * MINUTE);
    scene.kubernetes.apply(large(2));
    await scene.untilRunning(2, 5 * MINUTE);
    expect(machinesBySize(scene)).toEqual({ Standard_D4s_v5: 2 });
  });

  it('do not include one that joined and died unseen, whose family stays on offer', async () => {
    const { world, kubernetes, azure, events } = await aScene({ nodePool: TWO_FAMILIES });
    const isUp = () => kubernetes.list('Node').find((node) => node.metadata.name.includes('-j') && isReady(node));
    kubernetes.apply(large(1));
    await world.runUntil(() => azure.machines().length > 0, 5 * MINUTE);
    const allow = kubernetes.deny({ verb: 'patch', resource: 'nodes' });
    await world.runUntil(() => isUp() !== undefined, 5 * MINUTE);
    azure.loseZone('1');
    await world.run(2 * MINUTE);
    allow();
    await world.run(16 * MINUTE);

    expect(azure.machines()).toHaveLength(1);
    expect(events('NodeNeverJoined')).toEqual([]);
  });

  it('are deleted by name, and their pods go to another family', async () => {
    const scene = await aScene({ nodePool: TWO_FAMILIES });
    const { world, kubernetes, azure, untilRunning, events } = scene;
    azure.neverJoin({ size: 'Standard_D4as_v5', machines: 1 });
    kubernetes.apply(large(3));
    await untilRunning(3, 25 * MINUTE);
    await world.run(10 * MINUTE);

    expect(machinesBySize(scene)).toEqual({ Standard_D4as_v5: 2, Standard_D4s_v5: 1 });
    expect(azure.journal.filter(({ action }) => action === 'deleteMachines').map(({ named }) => named.length)).toEqual([
      1,
    ]);
    expect(events('NodeNeverJoined')).toHaveLength(1);
    expectNoCountBelowMachines(scene);
  });

  it.each([
    ['during its launch', false],
    ['after the ledger is lost', true],
  ])('count towards the limits until they are deleted, %s', async (_, lost) => {
    const scene = await aScene({ nodePool: { ...TWO_FAMILIES, limits: { cpu: 8 } } });
    const { world, kubernetes, azure, running } = scene;
    azure.neverJoin({ machines: 1 });
    kubernetes.apply(large(2));
    await scene.untilRunning(1);
    if (lost) await scene.loseLedger();
    let most = 0;
    await world.runUntil(() => {
      most = Math.max(most, azure.machines().filter(({ state }) => state !== 'stopped').length);
      return running().length === 2;
    }, HOUR);

    expect(most).toBe(2);
  });

  it('make their NodePool back off, so that another gets the pods', async () => {
    const { world, kubernetes, azure, untilRunning, condition } = await aScene({
      nodePool: { ...pool('D4as_v5', 'D4s_v5', 'D4ds_v5'), weight: 10 },
    });
    kubernetes.apply(aNodePool({ name: 'fallback', ...pool('E4s_v5') }), large(1));
    for (const size of ['D4as_v5', 'D4s_v5', 'D4ds_v5']) azure.neverJoin({ size: `Standard_${size}` });
    await untilRunning(1, HOUR);
    await world.run(10 * MINUTE);

    expect(azure.journal.filter(({ action }) => action === 'create')).toHaveLength(3);
    expect(azure.machines()).toHaveLength(1);
    expect(condition('default', 'NodeRegistrationHealthy').status).toBe('False');
  });
});

describe('growing a pool', () => {
  async function withPoolOf(count: number, seed = 1) {
    const scene = await aScene({ seed, nodePool: pool('D4s_v5') });
    scene.kubernetes.apply(large(count));
    await scene.untilRunning(count);
    await scene.world.run(MINUTE);
    return scene;
  }

  it('writes nothing after a restart while its size cannot be read', async () => {
    const { world, kubernetes, azure, untilRunning } = await withPoolOf(20);
    await world.restartHost();
    const lift = world.azure.takeDown('getPool');
    kubernetes.apply(large(24));
    await world.run(3 * MINUTE);
    expect(azure.journal).toHaveLength(1);

    lift();
    await untilRunning(24);
    expect(azure.journal.map(({ count }) => count)).toEqual([20, 24]);
  });

  it.each([1, 2, 3, 4, 5, 6])(
    'buys exactly what is needed through conflicts, throttling and lost replies (seed %i)',
    async (seed) => {
      const scene = await withPoolOf(2, seed);
      Object.assign(scene.world.azure.faults, {
        conflict: 0.2,
        staleETag: 0.3,
        throttle: 0.1,
        serverError: 0.1,
        lostReply: 0.6,
      });
      scene.kubernetes.apply(large(5));
      await scene.untilRunning(5, 30 * MINUTE);
      await scene.world.run(5 * MINUTE);

      expect(scene.azure.machines()).toHaveLength(5);
      expectNoCountBelowMachines(scene);
    },
  );

  it.each(['Upgrading', 'Updating'])('goes to a successor while someone else keeps it %s', async (state) => {
    const { kubernetes, azure, ownPools, untilRunning } = await withPoolOf(1);
    azure.holdPool(ownPools()[0].name, state);
    kubernetes.apply(large(2));
    await untilRunning(2);

    expect(ownPools().map(({ count }) => count)).toEqual([1, 1]);
  });

  it('is taken up again after an outage that outlasts its orchestration', async () => {
    const { world, kubernetes, untilRunning } = await withPoolOf(1);
    const lift = world.azure.takeDown('getPool');
    kubernetes.apply(large(2));
    await world.run(33 * MINUTE);
    lift();

    await untilRunning(2, 15 * MINUTE);

    expect(world.cluster().azure.machines()).toHaveLength(2);
  });

  it('does not take the Node of a vanished VM for the new one', async () => {
    const { world, kubernetes, azure, untilRunning, events } = await withPoolOf(2);
    world.azure.behaviour.countLagMs = 0;
    const vanished = azure.machines()[0].name;
    azure.vanish(vanished);
    kubernetes.apply(large(3));
    await world.run(30 * SECOND);

    const { body } = await world.http('GET', '/api/clusters/demo');
    expect(body.launches).toMatchObject([{ nodes: 1, ready: 0 }]);
    await world.run(3 * MINUTE);
    await untilRunning(3);
    expect([azure.machines().length, events('NodeNeverJoined')]).toEqual([3, []]);
  });

  it('does not count on machines that have vanished', async () => {
    const { world, kubernetes, azure, untilRunning } = await withPoolOf(4);
    for (const { name } of azure.machines().slice(0, 2)) azure.vanish(name);
    await world.runUntil(() => kubernetes.pendingPods().length === 2, 10 * MINUTE);
    await untilRunning(4);

    expect(azure.machines()).toHaveLength(4);
  });
});
