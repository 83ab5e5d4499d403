import fc from 'fast-check';
import { LABEL } from '../../../shared/model/labels.js';
import { toReport } from '../../../shared/provisioning/plan-report.js';
import { Planner, plan } from '../../../shared/scheduling/planner.js';
import { prepaidNodes } from '../../../shared/scheduling/reserved.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aDeployment, aNode, aNodePool, aPod } from '../../support/objects.js';
import { costOf, inputOf, planFor, sizesOf, spread, ZONE } from '../../support/scheduling.js';

const DISK = 0.027;
const D8 = 0.384 + DISK;
const reserving = (reserved) => aNodePool({ annotations: { 'joiner/reserved': reserved } });
const aD8 = (name, labels = {}, more = {}) =>
  aNode({
    name,
    cpu: 0,
    labels: { [LABEL.nodePool]: 'default', [LABEL.instanceType]: 'Standard_D8s_v5', ...labels },
    ...more,
  });

it('buys a reserved size before a smaller one, for the price of its disk', () => {
  const result = planFor([reserving('standard_d8s_v5=1'), aPod()]);
  expect(sizesOf(result)).toEqual(['Standard_D8s_v5']);
  expect(costOf(result)).toBeCloseTo(DISK, 6);
});

it('counts the nodes that run, and goes no further than the quantity', () => {
  const result = planFor([reserving('Standard_D8s_v5=3'), aD8('a'), aDeployment({ cpu: 7, replicas: 3 })]);
  expect(result.launch.map(({ offering }) => offering.hourlyCost).sort()).toEqual([DISK, DISK, expect.closeTo(D8, 6)]);
});

it('leaves a reservation unused when it would only add a disk to the bill', () => {
  const result = planFor([reserving('Standard_D2s_v5=1'), aPod({ name: 'big', cpu: 6 }), aPod({ cpu: 1 })]);
  expect(sizesOf(result)).toEqual(['Standard_D8s_v5']);
});

it('frees a reservation when a what-if removes its node, and takes it back afterwards', () => {
  const input = inputOf([reserving('Standard_D8s_v5=1'), aD8('a'), aPod()]);
  const planner = new Planner(input);
  const undo = planner.placements.checkpoint();
  planner.placements.removeNode('a');
  expect(sizesOf(planner.solve(input.pods))).toEqual(['Standard_D8s_v5']);
  undo();
  expect(sizesOf(planner.solve(input.pods))).toEqual(['Standard_D2s_v5']);
});

it("covers the NodePool's own on-demand nodes, those that stay first, in any order", () => {
  const { cluster, fleet } = inputOf([
    reserving('Standard_D8s_v5=2'),
    aD8('a-spot', { [LABEL.capacityType]: 'spot' }),
    aD8('b-foreign', { [LABEL.nodePool]: 'other' }),
    aD8('c-cordoned', {}, { spec: { unschedulable: true } }),
    ...['d', 'e', 'f'].map((name) => aD8(name)),
  ]);
  for (const nodes of [fleet, fleet.toReversed()]) {
    expect(prepaidNodes(cluster.nodePools, nodes)).toEqual(new Set(['d', 'e']));
  }
});

it.each([
  [['a'], D8 + DISK, DISK],
  [['b'], D8 + DISK, DISK],
  [['a', 'b'], D8 + DISK, 0],
])('reports the same reservation before and after removing %j', (names, before, after) => {
  const input = inputOf([reserving('Standard_D8s_v5=1,Standard_D9_v9=1'), aD8('a'), aD8('b')]);
  const remove = names.map((node) => ({ node, reason: 'Empty' }));
  const report = toReport(plan(input), input.cluster, input.market.catalog, [], { remove, stays: new Map() });
  expect(report.hourlyCost).toEqual({ before: expect.closeTo(before, 6), after: expect.closeTo(after, 6) });
  expect(report.warnings).toEqual([expect.stringMatching(/Standard_D9_v9, which is not in the catalog/)]);
});

it('never makes a plan dearer, places fewer pods or discounts more nodes than are reserved', () => {
  const workloads = fc.array(
    fc.record({
      millis: fc.integer({ min: 100, max: 7000 }),
      replicas: fc.integer({ min: 1, max: 8 }),
      spreads: fc.boolean(),
    }),
    { minLength: 1, maxLength: 4 },
  );
  fc.assert(
    fc.property(workloads, fc.constantFrom(2, 8, 32), fc.nat(4), fc.boolean(), (apps, vCpus, count, freeDisk) => {
      const ephemeralOsDiskBytes = freeDisk ? [2 ** 40] : [];
      const market = aMarket({ sizes: [2, 4, 8, 16, 32].map((vCpus) => aSize({ vCpus, ephemeralOsDiskBytes })) });
      const objects = apps.map(({ millis, replicas, spreads }, at) =>
        aDeployment({ name: `app${at}`, cpu: `${millis}m`, replicas, spec: spreads ? spread(ZONE, `app${at}`) : {} }),
      );
      const result = planFor([reserving(`Standard_D${vCpus}s_v5=${count}`), ...objects], market);
      const ofSize = result.launch.filter(({ offering }) => offering.size.vCpus === vCpus);
      expect(result.unschedulable).toEqual([]);
      expect(result.launch.filter(({ offering }) => offering.hourlyCost <= DISK)).toEqual(ofSize.slice(0, count));
      expect(costOf(result)).toBeLessThanOrEqual(costOf(planFor(objects, market)) + 1e-9);
    }),
    {
      seed: 1,
      numRuns: 40,
      examples: [
        [
          [
            [2027, 5],
            [4498, 7],
            [1984, 1],
            [5162, 5],
          ].map(([millis, replicas], at) => ({ millis, replicas, spreads: at === 1 })),
          2,
          1,
          true,
        ],
      ],
    },
  );
});
