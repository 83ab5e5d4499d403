import { aDaemonSet, aDeployment, aNodeClass, aNodePool, aPod } from '../../support/objects.js';
import { aScene, inZones, MINUTE, ON_DEMAND, ofSizes, SECOND } from '../../support/scene.js';

const NO_TIMER = { JOINER_SCALE_SCHEDULE: '0 0 0 1 1 *' };
const SCALE = { eventType: 'Joiner.Scale.Requested' };
const ONE_SIZE = { requirements: [ON_DEMAND, ofSizes('D4s_v5')] };
const ONE_POOL = { requirements: [...ONE_SIZE.requirements, inZones('eastus-1')] };
/** One to a D4s_v5. */
const large = (replicas: number, name = 'web') => aDeployment({ name, replicas, cpu: 3 });

describe('pending pods become nodes', () => {
  it('on the timer alone, and the events tell the price', async () => {
    const { kubernetes, untilRunning, events, azure } = await aScene({ nodePool: ONE_SIZE });
    kubernetes.apply(large(3));
    await untilRunning(3);

    expect(azure.machines()).toHaveLength(3);
    expect(events('Launching').map(({ message, source }) => [source.component, message])).toEqual([
      ['karpenter', expect.stringMatching(/Standard_D4s_v5 .* for 3 pods at \$0\.657\/h/)],
    ]);
    expect(events('Nominated')).toHaveLength(3);
  });

  it.each([
    ['Event Grid', SCALE],
    ['CloudEvents', { specversion: '1.0', id: '1', source: 'test', type: SCALE.eventType, subject: 'demo' }],
  ])('on an event in the %s schema', async (_, event) => {
    const { world, kubernetes, untilRunning, azure } = await aScene({ settings: NO_TIMER });
    kubernetes.apply(large(1));
    await world.run(MINUTE);
    expect(azure.journal).toEqual([]);

    await world.publish(event);
    await untilRunning(1);
  });

  it.each([1, 2, 3, 4])(
    'once, though the event comes ten times and every activity runs twice (seed %i)',
    async (seed) => {
      const { world, kubernetes, untilRunning, azure } = await aScene({ seed, nodePool: ONE_SIZE });
      world.host.faults.repeatActivityRate = 1;
      kubernetes.apply(large(5));
      await world.run(SECOND);
      await Promise.all(Array.from({ length: 10 }, () => world.publish({ ...SCALE, id: 'same' })));
      // Each request has an orchestration of its own, so only the ledger stands between them.
      await Promise.all(
        Array.from({ length: 10 }, () => world.http('POST', '/api/clusters/demo/workflows', { type: 'provision' })),
      );
      await untilRunning(5);
      await world.run(5 * MINUTE);

      expect(azure.journal.reduce((sum, { count, machines }) => sum + count - machines.length, 0)).toBe(5);
    },
  );

  it('gathering pods that come while all siblings are busy into one operation', async () => {
    const behaviour = { bootMs: [3 * MINUTE, 3 * MINUTE] };
    const { world, kubernetes, untilRunning, azure } = await aScene({ nodePool: ONE_POOL, behaviour });
    for (const replicas of [1, 2, 3, 4, 5, 6, 7]) {
      kubernetes.apply(large(replicas));
      await world.run(20 * SECOND);
    }
    await untilRunning(7);

    expect(azure.journal.map(({ action, count }) => [action, count])).toEqual([
      ...Array(4).fill(['create', 1]),
      ['update', 4],
    ]);
  });

  it('using room on a node that is still starting', async () => {
    const { world, kubernetes, untilRunning, azure } = await aScene({ nodePool: ONE_SIZE });
    kubernetes.apply(large(1));
    await world.run(30 * SECOND);
    kubernetes.apply(aDeployment({ name: 'small', replicas: 4 }));
    await untilRunning(5);

    expect(azure.machines()).toHaveLength(1);
  });

  it('within a limit that counts starting nodes', async () => {
    const { world, kubernetes, running, azure, events } = await aScene({
      nodePool: { ...ONE_SIZE, limits: { nodes: 3 } },
    });
    kubernetes.apply(large(2));
    await world.run(30 * SECOND);
    kubernetes.apply(large(5));
    await world.run(10 * MINUTE);

    expect([azure.machines().length, running().length]).toEqual([3, 3]);
    expect(
      events('FailedScheduling').some(
        ({ message, source }) => source.component === 'karpenter' && /limit/.test(message),
      ),
    ).toBe(true);
  });

  it.each([
    ['overlay', 250],
    ['node-subnet', 30],
    ['pod-subnet', 110],
    ['kubenet', 110],
  ] as const)('with the subnets and default maxPods of a %s cluster', async (network, maxPods) => {
    const { kubernetes, untilRunning, ownPools, azure } = await aScene({
      clusters: [{ name: 'demo', network, customSubnet: true }],
    });
    kubernetes.apply(large(1));
    await untilRunning(1);

    const [pool] = ownPools();
    expect([pool.maxPods, pool.vnetSubnetID, pool.podSubnetID]).toEqual([
      maxPods,
      azure.profile.vnetSubnetId,
      azure.profile.podSubnetId,
    ]);
  });

  it('labelling Nodes itself when AKS refuses the provider labels on a pool', async () => {
    const { kubernetes, untilRunning, azure } = await aScene({ behaviour: { acceptsKarpenterAzureLabels: false } });
    kubernetes.apply(aDeployment({ nodeSelector: { 'karpenter.azure.com/sku-family': 'E' } }));
    await untilRunning(1);

    expect(azure.machines()).toHaveLength(1);
  });

  it('even when the ledger is lost while they boot', async () => {
    const { world, kubernetes, untilRunning, azure, loseLedger } = await aScene({ nodePool: ONE_SIZE });
    kubernetes.apply(large(3));
    await world.run(40 * SECOND);
    await loseLedger();
    await untilRunning(3);
    await world.run(5 * MINUTE);

    expect(azure.journal.map(({ count }) => count)).toEqual([1, 1, 1]);
  });

  it('even when the host crashes while they boot', async () => {
    const { world, kubernetes, untilRunning, azure, ledger } = await aScene({ nodePool: ONE_SIZE });
    kubernetes.apply(large(3));
    await world.run(40 * SECOND);
    await world.restartHost();
    await untilRunning(3);
    await world.run(6 * MINUTE);

    expect([azure.journal.length, (await ledger()).launches]).toEqual([3, []]);
  });
});

describe('a new node', () => {
  it('that is smaller than the model says teaches the next plan to go up a size', async () => {
    const nodePool = { requirements: [ON_DEMAND, ofSizes('D4s_v5', 'D8s_v5')] };
    const { kubernetes, untilRunning, azure } = await aScene({ nodePool, behaviour: { memoryLoss: 0.12 } });
    kubernetes.apply(aDeployment({ memory: '10900Mi' }));
    await untilRunning(1);

    expect(azure.journal.filter(({ action }) => action === 'create')).toHaveLength(2);
    expect(azure.pools().map(({ vmSize }) => vmSize)).toContain('Standard_D8s_v5');
  });

  it('stays promised to its pod while an agent taints it, and the taint is reported', async () => {
    const { world, kubernetes, nodes, untilRunning, azure, events } = await aScene({ nodePool: ONE_SIZE });
    kubernetes.apply(aDaemonSet({ tolerations: [{ operator: 'Exists' }] }), large(1));
    await world.runUntil(() => nodes().length === 1, 5 * MINUTE);
    const retaint = (change) => {
      const [node] = nodes();
      kubernetes.apply({ ...node, spec: { ...node.spec, taints: change(node.spec.taints ?? []) } });
    };
    retaint((taints) => [...taints, { key: 'cni/busy', effect: 'NoSchedule' }]);
    await world.run(3 * MINUTE);
    retaint((taints) => taints.filter(({ key }) => key !== 'cni/busy'));
    await untilRunning(1);

    expect(azure.machines()).toHaveLength(1);
    expect(events('PlanWarning')[0].message).toMatch(/cni\/busy:NoSchedule.*startupTaints/);
  });
});

it('stops buying nodes that never lose a taint, and says so', async () => {
  const { world, kubernetes, nodes, azure, events } = await aScene({ nodePool: ONE_SIZE });
  kubernetes.apply(large(1));
  for (let step = 0; step < 180; step++) {
    await world.run(10 * SECOND);
    for (const node of nodes().filter(({ spec }) => !spec.taints?.some(({ key }) => key === 'stuck'))) {
      kubernetes.apply({
        ...node,
        spec: { ...node.spec, taints: [...node.spec.taints, { key: 'stuck', effect: 'NoSchedule' }] },
      });
    }
  }

  expect(azure.machines()).toHaveLength(2);
  expect(events('FailedScheduling').at(-1).message).toMatch(/never lose the taint stuck:NoSchedule/);
});

describe('a quiet cluster', () => {
  it('costs no scarce Azure read and no orchestration', async () => {
    const { world } = await aScene();
    await world.run(MINUTE);
    const requests = { ...world.azure.requests };
    await world.run(2 * MINUTE);

    expect(world.azure.requests).toEqual({ ...requests, getCluster: expect.any(Number) });
    expect(world.host.instances()).toEqual([]);
  });

  it('plans for a pod that can never run only once a minute', async () => {
    const { world, kubernetes, events } = await aScene();
    kubernetes.apply(aPod({ cpu: 4000 }));
    await world.run(10 * MINUTE);

    expect(world.host.instances().length).toBeLessThanOrEqual(10);
    expect(events('FailedScheduling').filter(({ source }) => source.component === 'karpenter')).toHaveLength(1);
  });
});

describe('bad input', () => {
  it('makes one NodePool not Ready, with an event, while the others keep working', async () => {
    const { world, kubernetes, untilRunning, condition, events } = await aScene();
    kubernetes.apply(
      aNodePool({ name: 'broken', requirements: [{ key: 'team', operator: 'Inn', values: ['a'] }] }),
      large(1),
    );
    await untilRunning(1);

    expect(condition('broken', 'Ready')).toMatchObject({
      status: 'False',
      message: expect.stringMatching(/requirements\[0\]\.operator/),
    });
    expect(condition('default', 'Ready').status).toBe('True');
    expect(events('ValidationFailed').map(({ involvedObject }) => involvedObject.name)).toEqual(['broken']);

    kubernetes.apply(aNodePool({ name: 'broken', nodeClass: 'other' }));
    await world.run(20 * SECOND);
    expect(condition('broken', 'Ready').message).toBe('AKSNodeClass other does not exist');
    kubernetes.apply(aNodeClass({ name: 'other' }));
    await world.run(20 * SECOND);
    expect(condition('broken', 'Ready').status).toBe('True');
  });

  it('on the queue or the topic ends as a dead letter, and an unknown type in the log', async () => {
    const { world } = await aScene();
    world.broker.enqueue('joiner-work', { text: 'not json' });
    await world.publish({ ...SCALE, subject: 'nowhere' });
    await world.publish({ eventType: 'Joiner.Scale.Requsted' });
    await world.publish({ eventType: 'Microsoft.Storage.BlobCreated' });
    await world.run(MINUTE);

    const letters = world.broker.deadLetters('joiner-work').map(({ body }) => JSON.stringify(body));
    expect(letters).toHaveLength(2);
    expect(letters.join()).toMatch(/(?=.*not json)(?=.*nowhere)/);
    const ignored = world.logs.filter(({ message }) => message.startsWith('Ignored an event'));
    expect(ignored.map(({ message }) => message).join()).toMatch(/Requsted.*BlobCreated/);
  });
});
