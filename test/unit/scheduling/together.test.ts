import { LABEL } from '../../../shared/model/labels.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aDeployment, aNodeClass, aNodePool, aPod } from '../../support/objects.js';
import {
  apart,
  HOST,
  isIn,
  near,
  planFor,
  podsPerZone,
  sizesOf,
  spread,
  term,
  ZONE,
} from '../../support/scheduling.js';

const inEachZone = (pods: number) => ({ 'eastus-1': pods, 'eastus-2': pods, 'eastus-3': pods });

describe('replicas that follow others and keep apart themselves', () => {
  it('spreads over zones the web pods that share a node with a cache', () => {
    const cache = aDeployment({ name: 'cache', replicas: 3, spec: apart(term(HOST, 'cache')) });
    const web = aDeployment({ replicas: 9, spec: { ...near(term(HOST, 'cache')), ...spread(ZONE, 'web') } });
    expect(podsPerZone(planFor([cache, web]))).toEqual(inEachZone(4));
  });

  it.each([4, 5, 6, 7])('places forty spread web pods beside %d caches', (replicas) => {
    const cache = aDeployment({ name: 'cache', replicas, spec: spread(ZONE, 'cache') });
    const spec = { ...near(term(HOST, 'cache')), ...spread(ZONE, 'web') };
    expect(planFor([cache, aDeployment({ replicas: 40, cpu: '500m', spec })]).unschedulable).toEqual([]);
  });

  it.each([
    ['a spread', { ...near(term(ZONE, 'db')), ...spread(ZONE, 'web') }],
    ['anti-affinity', { affinity: { ...near(term(ZONE, 'db')).affinity, ...apart(term(ZONE, 'web')).affinity } }],
  ])('puts a database in each zone that %s sends its clients to', (_, spec) => {
    const plan = planFor([aDeployment({ name: 'db', replicas: 3 }), aDeployment({ replicas: 3, spec })]);
    expect(podsPerZone(plan)).toEqual(inEachZone(2));
  });

  it('places a pod whose follower no zone will take', () => {
    const affinity = { ...near(term(HOST, 'cache')).affinity, ...apart(term(ZONE, 'web')).affinity };
    const plan = planFor([
      aDeployment({ name: 'cache', replicas: 4 }),
      aDeployment({ replicas: 4, spec: { affinity } }),
    ]);
    expect(plan.unschedulable.map(({ pod }) => pod.labels.app)).toEqual(['web']);
  });
});

describe('GPU pods tied to plain ones', () => {
  const gpu = aSize({
    name: 'Standard_NC4as_T4_v3',
    gpu: { count: 1, manufacturer: 'nvidia', name: 'T4' },
    zones: ['eastus-3'],
  });
  const market = aMarket({ sizes: [aSize(), gpu] });
  const aModel = (spec = {}) => aDeployment({ name: 'model', resources: { 'nvidia.com/gpu': 1 }, spec });

  it.each([HOST, ZONE])('places a GPU pod in the %s of the plain pod that it follows', (key) => {
    const plan = planFor([aDeployment({ name: 'store' }), aModel(near(term(key, 'store')))], market);
    expect(podsPerZone(plan)).toEqual({ 'eastus-3': 2 });
  });

  it('gives the room on a GPU node to the pod that must be there', () => {
    const proxy = aPod({ name: 'proxy', cpu: 1, spec: near(term(HOST, 'model')) });
    const plan = planFor([aModel(), proxy, aPod({ cpu: 3 })], market);
    expect([sizesOf(plan), plan.unschedulable]).toEqual([['Standard_D4s_v5', gpu.name], []]);
  });
});

it('does not call minValues relaxed because two pods must share a node', () => {
  const pool = aNodePool({ requirements: [{ key: ZONE, operator: 'Exists', minValues: 2 }] });
  const plan = planFor([
    pool,
    aDeployment({ name: 'cache' }),
    aDeployment({ cpu: 1, spec: near(term(HOST, 'cache')) }),
  ]);
  expect([plan.launch.length, plan.warnings]).toEqual([1, []]);
});

it("buys from NAP's default and system-surge NodePools, each for its own pods", () => {
  const cilium = { 'kubernetes.azure.com/ebpf-dataplane': 'cilium' };
  const system = { 'kubernetes.azure.com/mode': 'system' };
  const critical = { key: 'CriticalAddonsOnly', value: 'true', effect: 'NoSchedule' };
  const common = {
    requirements: [isIn(LABEL.capacityType, 'on-demand'), isIn('karpenter.azure.com/sku-family', 'D')],
    startupTaints: [{ key: 'node.cilium.io/agent-not-ready', value: 'true', effect: 'NoExecute' }],
  };
  const { launch } = planFor([
    aNodeClass(),
    aNodePool({ ...common, labels: cilium }),
    aNodePool({ ...common, name: 'system-surge', labels: { ...cilium, ...system }, taints: [critical] }),
    aPod({ name: 'dns', nodeSelector: system, tolerations: [critical] }),
    aPod({ name: 'app' }),
  ]);
  const homes = launch.flatMap(({ offering, pods }) => pods.map(({ name }) => [name, offering.nodePool.name]));
  expect(Object.fromEntries(homes)).toEqual({ app: 'default', dns: 'system-surge' });
});

it("buys a NodePool's first node for a pod that selects its label", () => {
  const pool = aNodePool({ name: 'team', labels: { team: 'a' }, taints: [{ key: 'team', effect: 'NoSchedule' }] });
  const member = aPod({ nodeSelector: { team: 'a' }, tolerations: [{ key: 'team', operator: 'Exists' }] });
  const { launch } = planFor([aNodePool(), pool, member]);
  expect(launch.map(({ offering }) => offering.nodePool.name)).toEqual(['team']);
});
