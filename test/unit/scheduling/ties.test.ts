import { aMarket } from '../../support/catalog.js';
import { aDeployment, aNodePool, aPod, clusterOf } from '../../support/objects.js';
import {
  aClaim,
  aStorageClass,
  isIn,
  mounting,
  near,
  planFor,
  podsPerZone,
  term,
  whyNot,
  ZONE,
} from '../../support/scheduling.js';

const ULTRA = 'karpenter.azure.com/sku-storage-ultra-ssd';

describe.each(['eastus-1', 'eastus-2', 'eastus-3'])('beside a pod that can only run in %s', (zone) => {
  const pinned = { name: 'pinned', nodeSelector: { [ZONE]: zone } };

  it('places the pod that it follows by affinity', () => {
    const plan = planFor([aDeployment({ name: 'db', cpu: 3 }), aPod({ ...pinned, spec: near(term(ZONE, 'db')) })]);
    expect(podsPerZone(plan)).toEqual({ [zone]: 2 });
  });

  it('places the pods that share its unbound claim', () => {
    const spec = mounting('data');
    const pods = [aDeployment({ replicas: 3, cpu: 3, spec }), aPod({ ...pinned, spec })];
    expect(podsPerZone(planFor([aStorageClass(), aClaim('data'), ...pods]))).toEqual({ [zone]: 4 });
  });
});

it('does not plan one disk into two zones', () => {
  const pods = ['eastus-1', 'eastus-2'].map((name) =>
    aPod({ name, nodeSelector: { [ZONE]: name }, spec: mounting('data') }),
  );
  const plan = planFor([aStorageClass(), aClaim('data'), ...pods]);
  expect(plan.launch).toHaveLength(1);
  expect(whyNot(plan)).toMatch(/default\/data is shared with a pod in zone/);
});

it('buys for an Ultra Disk only from a NodePool that asks for the capability', () => {
  const plain = aMarket();
  const sizes = plain.catalog.sizes.map((size) => ({ ...size, ultraSsdZones: ['eastus-2'] }));
  const market = { ...plain, catalog: { ...plain.catalog, sizes } };
  const objects = [aStorageClass('UltraSSD_LRS'), aClaim('data'), aPod({ spec: mounting('data') })];
  expect(whyNot(planFor(objects, market))).toContain(ULTRA);
  const asking = aNodePool({ requirements: [isIn(ULTRA, 'true')] });
  expect(podsPerZone(planFor([...objects, asking], market))).toEqual({ 'eastus-2': 1 });
});

it('names a template label that AKS does not set on this cluster', () => {
  const market = aMarket();
  const pool = aNodePool({ labels: { 'kubernetes.azure.com/ebpf-dataplane': 'cilium' } });
  const plan = planFor([pool, aPod()], { ...market, traits: { ...market.traits, assumed: false, labels: {} } });
  expect(whyNot(plan)).toMatch(/ebpf-dataplane.*does not set that label/);
});

it.each([
  ['CriticalAddonsOnly', 'NoSchedule', 1],
  ['team', 'PreferNoSchedule', 1],
  ['team', 'NoSchedule', 0],
  ['team', 'NoExecute', 0],
])('reads a System NodePool tainted %s:%s as %d NodePools', (key, effect, count) => {
  const pool = aNodePool({ labels: { 'kubernetes.azure.com/mode': 'system' }, taints: [{ key, effect }] });
  expect(clusterOf(pool).nodePools).toHaveLength(count);
});
