import fc from 'fast-check';
import { plan } from '../../../shared/scheduling/planner.js';
import type { Plan, PlanInput } from '../../../shared/scheduling/types.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aDeployment, aNode } from '../../support/objects.js';
import { costOf, inputOf, planFor, podsPerZone, ZONE } from '../../support/scheduling.js';

const RUNS = { seed: 14, numRuns: 60 };
const ONE_SIZE = aMarket({ sizes: [aSize({ vCpus: 4 })] });
const SIZES = [2, 4, 16].map((vCpus) => aSize({ vCpus }));
const onePerNode = (replicas: number, more = {}) => aDeployment({ replicas, cpu: 3, ...more });
const fullNodes = (counts: number[]) =>
  counts.flatMap((count, at) =>
    Array.from({ length: count }, (_, n) =>
      aNode({
        name: `n${at}-${n}`,
        cpu: 0,
        labels: { [ZONE]: `eastus-${at + 1}`, 'karpenter.sh/nodepool': 'default' },
      }),
    ),
  );
const perZone = (result: Plan) => [1, 2, 3].map((zone) => podsPerZone(result)[`eastus-${zone}`] ?? 0);
const apps = fc
  .array(fc.record({ replicas: fc.integer({ min: 1, max: 30 }), cpu: fc.constantFrom(0.2, 1, 3, 7) }), {
    minLength: 1,
    maxLength: 4,
  })
  .map((all) => all.map((app, at) => aDeployment({ name: `app${at}`, ...app })));

describe('spreading over zones', () => {
  const onlyInFirst = (freeSlots: number) => ({ freeSlots, exists: ({ zone }) => zone === 'eastus-1' });
  const failed = { zone: 'eastus-2', size: 'another', untilMs: Infinity, cause: '' };

  it.each<[string, number[], number, Partial<PlanInput>, number[]]>([
    ['a burst', [], 9, {}, [3, 3, 3]],
    ['beside the fleet', [3, 1, 0], 5, {}, [0, 2, 3]],
    ['into new agent pools', [2, 0, 0], 2, { agentPools: onlyInFirst(80) }, [0, 1, 1]],
    ['not when slots are scarce', [2, 0, 0], 2, { agentPools: onlyInFirst(40) }, [2, 0, 0]],
    ['not into a new pool for a slight skew', [11, 10, 10], 1, { agentPools: onlyInFirst(80) }, [1, 0, 0]],
    ['not where a launch has failed', [1, 0, 1], 2, { market: { ...ONE_SIZE, backoffs: [failed] } }, [1, 0, 1]],
    ['not into a dark zone', [], 4, { market: { ...ONE_SIZE, avoidedZones: new Set(['eastus-1']) } }, [0, 2, 2]],
  ])('%s', (_, fleet, replicas, fields, expected) => {
    const input = inputOf([onePerNode(replicas), ...fullNodes(fleet)], { market: ONE_SIZE, ...fields });
    expect(perZone(plan(input))).toEqual(expected);
  });

  it('makes up for nodes that are tied to a zone', () => {
    const tied = onePerNode(2, { name: 'tied', nodeSelector: { [ZONE]: 'eastus-1' } });
    expect(perZone(planFor([onePerNode(4), tied], ONE_SIZE))).toEqual([2, 2, 2]);
  });

  it('leaves the zones within one node of each other, at the cost of a single zone', () => {
    const oneZone = aMarket({ sizes: SIZES.map((size) => ({ ...size, zones: ['eastus-1'] })) });
    const property = fc.property(apps, (objects) => {
      const result = planFor(objects, aMarket({ sizes: SIZES }));
      const counts = SIZES[0].zones.map(
        (zone) => result.launch.filter(({ offering }) => offering.zone === zone).length,
      );
      expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
      expect(costOf(result)).toBeCloseTo(costOf(planFor(objects, oneZone)), 6);
    });
    fc.assert(property, RUNS);
  });
});

it('never plans above the cost ceiling, and blames it for each pod that it leaves out', () => {
  const dollars = fc.integer({ min: 0, max: 80 }).map((dimes) => dimes / 10);
  const property = fc.property(apps, dollars, dollars, (objects, maxHourlyCost, spent) => {
    const ceiling = { maxHourlyCost, nodeCosts: new Map([['n0-0', spent]]) };
    const result = planFor([...objects, ...fullNodes([1])], { ...aMarket({ sizes: SIZES }), ceiling });

    expect(costOf(result)).toBeLessThanOrEqual(Math.max(0, maxHourlyCost - spent) + 1e-6);
    for (const { reasons } of result.unschedulable) expect(reasons[0].code).toBe('CostCeiling');
  });
  fc.assert(property, RUNS);
});
