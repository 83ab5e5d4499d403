import { LABEL } from '../../../shared/model/labels.js';
import { Planner, plan } from '../../../shared/scheduling/planner.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aDaemonSet, aDeployment, aNode, aNodePool, aPod } from '../../support/objects.js';
import {
  aClaim,
  aDiskIn,
  apart,
  aStorageClass,
  codesOf,
  costOf,
  HOST,
  inputOf,
  isIn,
  listening,
  mounting,
  near,
  onNodes,
  planFor,
  podsPerZone,
  preferring,
  SPOT_TOLERATION,
  sizesOf,
  spread,
  term,
  whyNot,
  ZONE,
} from '../../support/scheduling.js';

const CPUS = 'karpenter.azure.com/sku-cpu';
const loners = (replicas: number, more = {}) => aDeployment({ replicas, spec: apart(term(HOST, 'web')), ...more });
const poolsOf = (result: ReturnType<typeof plan>) => result.launch.map(({ offering }) => offering.nodePool.name).sort();
const vCpusOf = (result: ReturnType<typeof plan>) =>
  result.launch.reduce((sum, { offering }) => sum + offering.size.vCpus, 0);

describe('price', () => {
  it('buys two sizes when that beats the one that holds everything', () => {
    expect(sizesOf(planFor([aDeployment({ replicas: 18, cpu: 1 })]))).toEqual(['Standard_D16s_v5', 'Standard_D4s_v5']);
  });

  it('uses room on the fleet before it buys', () => {
    const result = planFor([aNode(), aDeployment({ replicas: 5, cpu: 1 })]);
    expect([result.placed.length, sizesOf(result)]).toEqual([4, ['Standard_D2s_v5']]);
  });

  it('buys several small spot nodes over one large on-demand node', () => {
    const market = aMarket({ sizes: [aSize(), aSize({ vCpus: 32, spotCapable: false })] });
    const { launch } = planFor([aDeployment({ replicas: 30, cpu: 1, tolerations: [SPOT_TOLERATION] })], market);
    expect(launch.map(({ offering }) => offering.capacityType)).toEqual(Array(10).fill('spot'));
  });

  it('keeps a pod off spot unless it tolerates the spot taint, and says so when only spot is allowed', () => {
    expect(planFor([aPod()]).launch[0].offering.capacityType).toBe('on-demand');
    const spotOnly = aNodePool({ requirements: [isIn(LABEL.capacityType, 'spot')] });
    expect(whyNot(planFor([aPod(), spotOnly]))).toContain('scalesetpriority=spot:NoSchedule');
  });

  it('buys an unpriced size only as the last choice, with a warning', () => {
    const market = aMarket({ sizes: [aSize({ vCpus: 2, prices: {} }), aSize({ vCpus: 16 })] });
    expect(sizesOf(planFor([aPod()], market))).toEqual(['Standard_D16s_v5']);
    const named = planFor([aPod(), aNodePool({ requirements: [isIn(CPUS, '2')] })], market);
    expect(named.warnings).toEqual([expect.stringContaining('Standard_D2s_v5 has no on-demand price')]);
    expect(costOf(named)).toBeGreaterThan(0.1);
  });

  it('packs plain pods into the room beside pods that need a node each', () => {
    const result = planFor([loners(6), aDeployment({ name: 'plain', replicas: 6, cpu: 1 })]);
    expect(sizesOf(result)).toEqual(Array(6).fill('Standard_D2s_v5'));
  });
});

describe('DaemonSets', () => {
  it('charges each size only the daemons that would run on it', () => {
    const small = aDaemonSet({
      name: 'small',
      cpu: '200m',
      spec: onNodes([{ key: CPUS, operator: 'Lt', values: ['9'] }]),
    });
    const large = aDaemonSet({ name: 'large', cpu: 2, spec: onNodes([{ key: CPUS, operator: 'Gt', values: ['8'] }]) });
    expect(sizesOf(planFor([small, large, aPod({ cpu: 1.5 })]))).toEqual(['Standard_D2s_v5']);
    expect(sizesOf(planFor([small, large, aPod({ cpu: 15 })]))).toEqual(['Standard_D32s_v5']);
  });

  it("does not charge one NodePool for another's daemon", () => {
    const objects = [
      aNodePool({ name: 'a' }),
      aNodePool({ name: 'b' }),
      aDaemonSet({ cpu: 1, spec: onNodes([isIn(LABEL.nodePool, 'a')]) }),
    ];
    const sizeIn = (pool: string) =>
      sizesOf(planFor([...objects, aPod({ cpu: 1.5, nodeSelector: { [LABEL.nodePool]: pool } })]));
    expect([sizeIn('a'), sizeIn('b')]).toEqual([['Standard_D4s_v5'], ['Standard_D2s_v5']]);
  });

  it('launches nothing for a host port that a DaemonSet holds, and names it', () => {
    const result = planFor([aDaemonSet({ spec: listening(8080) }), aPod({ spec: listening(8080) })]);
    expect(result.launch).toEqual([]);
    expect(whyNot(result)).toContain('DaemonSet default/agent holds host port 8080');
  });
});

describe('limits, quota and weights', () => {
  it('counts the fleet and the plan against limits.nodes', () => {
    const full = ['a', 'b'].map((name) => aNode({ name, cpu: 0, labels: { [LABEL.nodePool]: 'default' } }));
    const result = planFor([aNodePool({ limits: { nodes: 3 } }), ...full, loners(3)]);
    expect([result.launch.length, codesOf(result)]).toEqual([1, ['Limit', 'Limit']]);
    expect(whyNot(result)).toContain('limits.nodes');
  });

  it('buys a dearer node when the cheaper ones would exceed limits.nodes', () => {
    const result = planFor([aNodePool({ limits: { nodes: 1 } }), aDeployment({ replicas: 18, cpu: 1 })]);
    expect(sizesOf(result)).toEqual(['Standard_D32s_v5']);
  });

  it('spends a short limit on the highest priority', () => {
    const urgent = aPod({ name: 'urgent', cpu: 3, spec: { priority: 10 } });
    const { launch } = planFor([aNodePool({ limits: { cpu: 4 } }), aDeployment({ replicas: 3, cpu: 1.2 }), urgent]);
    expect(launch.flatMap(({ pods }) => pods.map(({ name }) => name))).toEqual(['urgent']);
  });

  it("uses what is left of a family's quota, then another family", () => {
    const dear = aSize({ name: 'Standard_E4s_v5', quotaFamily: 'e', prices: { 'on-demand': 0.3 } });
    const market = aMarket({ sizes: [aSize(), dear], quota: { standarddsv5family: 44 } });
    const sizes = sizesOf(planFor([aDeployment({ replicas: 16, cpu: 3 })], market));
    expect(sizes).toEqual([...Array(11).fill('Standard_D4s_v5'), ...Array(5).fill('Standard_E4s_v5')]);
  });

  it('names the regional quota when it runs out', () => {
    const result = planFor([loners(3)], aMarket({ quota: { cores: 4 } }));
    expect(vCpusOf(result)).toBe(4);
    expect(whyNot(result)).toContain('quota cores');
  });

  it('fills the heavier NodePool to its limit before a cheaper one', () => {
    const heavy = aNodePool({ name: 'heavy', weight: 10, limits: { cpu: 8 }, requirements: [isIn(CPUS, '8')] });
    expect(poolsOf(planFor([heavy, aNodePool({ name: 'light' }), loners(2)]))).toEqual(['heavy', 'light']);
  });

  it('leaves a NodePool tainted PreferNoSchedule for last', () => {
    const shy = aNodePool({ name: 'shy', weight: 10, taints: [{ key: 'k', effect: 'PreferNoSchedule' }] });
    expect(poolsOf(planFor([shy, aNodePool(), aPod()]))).toEqual(['default']);
    expect(poolsOf(planFor([shy, aPod()]))).toEqual(['shy']);
  });
});

describe('agent pools', () => {
  const pods = [aDeployment({ replicas: 18, cpu: 1 })];

  it('opens no more pools than there are slots', () => {
    const result = plan(inputOf(pods, { agentPools: { freeSlots: 1, exists: () => false } }));
    expect([new Set(sizesOf(result)).size, result.unschedulable]).toEqual([1, []]);
    expect(codesOf(plan(inputOf([aPod()], { agentPools: { freeSlots: 0, exists: () => false } })))).toEqual([
      'AgentPoolSlots',
    ]);
  });

  it('grows an existing pool when its price is close, and not when it is far', () => {
    const buy = (price: number) => {
      const market = aMarket({ sizes: [aSize(), aSize({ name: 'Standard_D4s_v4', prices: { 'on-demand': price } })] });
      return sizesOf(
        plan(
          inputOf([aPod()], { market, agentPools: { freeSlots: 9, exists: ({ size }) => size.name.endsWith('v4') } }),
        ),
      );
    };
    expect([buy(0.195), buy(0.25)]).toEqual([['Standard_D4s_v4'], ['Standard_D4s_v5']]);
  });
});

describe('topology', () => {
  it('counts no domain that it cannot really create', () => {
    const running = ['1', '1', '2', '3'].flatMap((zone, at) => [
      aNode({ name: `n${at}`, cpu: '100m', labels: { [ZONE]: `eastus-${zone}` } }),
      aPod({ name: `old-${at}`, nodeName: `n${at}`, labels: { app: 'web' } }),
    ]);
    const pools = [aNodePool(), aNodePool({ name: 'phantom', requirements: [isIn(ZONE, 'eastus-9')] })];
    const market = aMarket({ sizes: [aSize(), aSize({ vCpus: 2, zones: [] })] });
    const result = planFor([...running, ...pools, aDeployment({ replicas: 2, spec: spread(ZONE, 'web') })], market);
    expect(podsPerZone(result)).toEqual({ 'eastus-2': 1, 'eastus-3': 1 });
  });

  it('uses room in one zone as the others catch up', () => {
    const zones = [64, 0, 0].map((cpu, at) => aNode({ name: `n${at}`, cpu, labels: { [ZONE]: `eastus-${at + 1}` } }));
    const result = planFor([...zones, aDeployment({ replicas: 30, spec: spread(ZONE, 'web') })]);
    expect([result.placed.length, podsPerZone(result)]).toEqual([10, { 'eastus-2': 10, 'eastus-3': 10 }]);
  });

  describe.each([1, 2, 3])('with zone %i behind in a spread', (behind) => {
    const running = [1, 2, 3].flatMap((zone) => [
      aNode({ name: `n${zone}`, cpu: '100m', labels: { [ZONE]: `eastus-${zone}` } }),
      ...(zone === behind ? [] : [aPod({ name: `old-${zone}`, nodeName: `n${zone}`, labels: { app: 'web' } })]),
    ]);

    it.each([{ nodes: 1 }, { nodes: 2 }, { cpu: 2 }, { cpu: 4 }])('spends limits of %j there', (limits) => {
      for (const replicas of [4, 5, 6, 60]) {
        const web = aDeployment({ replicas, cpu: 1, spec: spread(ZONE, 'web') });
        const result = planFor([aNodePool({ limits }), ...running, web]);
        expect(podsPerZone(result)).toHaveProperty(`eastus-${behind}`);
      }
    });
  });

  it('leaves pending the replica that zone anti-affinity has no zone for', () => {
    const result = planFor([aDeployment({ replicas: 4, spec: apart(term(ZONE, 'web')) })]);
    expect([result.launch.length, codesOf(result)]).toEqual([3, ['PodAntiAffinity']]);
  });

  it('sizes each node for a cache and the web pod that must join it', () => {
    const cache = aDeployment({ name: 'cache', replicas: 3, cpu: 1.5, spec: apart(term(HOST, 'cache')) });
    const affinity = { ...apart(term(HOST, 'web')).affinity, ...near(term(HOST, 'cache')).affinity };
    const result = planFor([cache, aDeployment({ replicas: 3, cpu: 1.5, spec: { affinity } })]);
    expect([sizesOf(result), result.unschedulable]).toEqual([Array(3).fill('Standard_D4s_v5'), []]);
  });

  it('follows a pending pod into its zone', () => {
    const db = aPod({ name: 'db', labels: { app: 'db' }, nodeSelector: { [ZONE]: 'eastus-3' } });
    expect(podsPerZone(planFor([db, aDeployment({ replicas: 2, cpu: 40, spec: near(term(ZONE, 'db')) })]))).toEqual({
      'eastus-3': 3,
    });
  });
});

describe('preferences', () => {
  const preferApart = preferring('podAntiAffinity', { podAffinityTerm: term(HOST, 'web') });

  it('does not buy a node a pod for a preference, and says what it would have cost', () => {
    const result = planFor([aDeployment({ replicas: 9, spec: preferApart })]);
    expect(result.launch).toHaveLength(1);
    expect(result.warnings).toEqual([expect.stringMatching(/^Not honouring .* \(800\.0%\)/)]);
  });

  it('honours one that is cheap, and reports the surcharge', () => {
    const result = planFor([aDeployment({ replicas: 2, cpu: 7, spec: preferApart })]);
    expect(sizesOf(result)).toEqual(['Standard_D8s_v5', 'Standard_D8s_v5']);
    expect(result.warnings).toEqual([expect.stringMatching(/^Honouring .* adds \$0\.027 an hour/)]);
  });

  it('buys in a preferred zone at no cost', () => {
    const result = planFor([
      aPod({ spec: preferring('nodeAffinity', { preference: { matchExpressions: [isIn(ZONE, 'eastus-3')] } }) }),
    ]);
    expect([podsPerZone(result), result.warnings]).toEqual([{ 'eastus-3': 1 }, []]);
  });
});

describe('volumes', () => {
  it("plans with each size's disk limit in the first round", () => {
    const pods = Array.from({ length: 100 }, (_, at) => [
      aClaim(`c${at}`),
      aPod({ name: `p${at}`, cpu: '10m', spec: mounting(`c${at}`) }),
    ]);
    const { launch } = planFor([aStorageClass(), ...pods.flat()], aMarket({ sizes: [aSize({ maxDataDisks: 10 })] }));
    expect(launch.map(({ pods }) => pods.length)).toEqual(Array(10).fill(10));
  });

  it("launches in the disk's zone, relaxing minValues with a warning", () => {
    const pool = aNodePool({ requirements: [{ key: ZONE, operator: 'Exists', minValues: 2 }] });
    const result = planFor([pool, ...aDiskIn('eastus-2'), aPod({ spec: mounting('data') })]);
    expect(podsPerZone(result)).toEqual({ 'eastus-2': 1 });
    expect(result.warnings).toEqual([expect.stringContaining(`minValues 2 on ${ZONE} is relaxed`)]);
  });

  it('gives a Premium SSD v2 a zonal node with premium storage', () => {
    const sizes = [aSize({ vCpus: 2, zones: [] }), aSize({ premiumStorage: false }), aSize({ vCpus: 8 })];
    const objects = [aStorageClass('PremiumV2_LRS'), aClaim('data'), aPod({ spec: mounting('data') })];
    expect(sizesOf(planFor(objects, aMarket({ sizes })))).toEqual(['Standard_D8s_v5']);
  });
});

describe('labels and GPUs', () => {
  const gpu = aSize({
    name: 'Standard_NC4as_T4_v3',
    gpu: { count: 1, manufacturer: 'nvidia', name: 'T4' },
    prices: { 'on-demand': 0.01 },
  });
  const market = aMarket({ sizes: [aSize(), gpu] });

  it('buys a GPU node from nothing for a pod that asks for one, and for no other', () => {
    const trainer = aPod({
      name: 'train',
      resources: { 'nvidia.com/gpu': 1 },
      nodeSelector: { 'karpenter.azure.com/sku-gpu-name': 'T4' },
    });
    expect(sizesOf(planFor([trainer, aPod()], market))).toEqual([gpu.name]);
    expect(sizesOf(planFor([aPod()], market))).toEqual(['Standard_D4s_v5']);
  });

  it("gives a custom key the pod's value", () => {
    const pool = aNodePool({ requirements: [isIn('team', 'a', 'b'), { key: 'tier', operator: 'Exists' }] });
    const { launch } = planFor([pool, aPod({ nodeSelector: { team: 'b', tier: 'gold' } }), aPod({ name: 'plain' })]);
    expect(launch.map(({ customLabels }) => customLabels)).toEqual([{ team: 'b', tier: 'gold' }]);
  });
});

describe('reasons', () => {
  it('names what ruled out each NodePool', () => {
    const pools = [
      aNodePool({ name: 'classless', nodeClass: 'gone' }),
      aNodePool({ name: 'elsewhere', requirements: [isIn(ZONE, 'eastus-2')] }),
      aNodePool({ name: 'small', requirements: [isIn(CPUS, '2')] }),
      aNodePool({ name: 'tainted', taints: [{ key: 'k', effect: 'NoSchedule' }] }),
    ];
    const { unschedulable } = planFor([...pools, aPod({ cpu: 3, nodeSelector: { [ZONE]: 'eastus-1' } })]);
    expect(unschedulable[0].reasons).toEqual([
      { nodePool: 'classless', code: 'NodeClassMissing', message: expect.stringContaining('gone') },
      { nodePool: 'elsewhere', code: 'NodeAffinity', message: expect.stringContaining('In [eastus-1]') },
      { nodePool: 'small', code: 'Resources', message: expect.stringContaining('3000m cpu') },
      { nodePool: 'tainted', code: 'Taint', message: expect.stringContaining('k:NoSchedule') },
    ]);
  });

  it('gives the cause when the sizes that fit are in backoff', () => {
    expect(whyNot(planFor([aPod()], aMarket({ backoffs: [{ untilMs: 1, cause: 'AllocationFailed' }] })))).toContain(
      'AllocationFailed',
    );
  });

  it('buys nothing for a field that it cannot model', () => {
    const result = planFor([aPod({ spec: { resourceClaims: [{ name: 'gpu', resourceClaimName: 'gpu' }] } })]);
    expect([result.launch, codesOf(result)]).toEqual([[], ['Unmodelled']]);
  });
});

it('answers a what-if the same way after each is undone', () => {
  const input = inputOf([aNode(), aPod({ nodeName: 'node' })], { market: aMarket({ quota: { cores: 2 } }) });
  const planner = new Planner(input);
  for (let attempt = 0; attempt < 2; attempt++) {
    const undo = planner.placements.checkpoint();
    planner.placements.removeNode('node');
    expect(sizesOf(planner.solve(input.cluster.pods))).toEqual(['Standard_D2s_v5']);
    undo();
  }
  expect(planner.placements.nodeOf(input.cluster.pods[0])).toBe('node');
});
