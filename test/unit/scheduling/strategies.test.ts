import fc from 'fast-check';
import { listOfferings } from '../../../shared/catalog/offerings.js';
import type { Market } from '../../../shared/catalog/types.js';
import { readyNode } from '../../../shared/disruption/consolidation/apply.js';
import { decideMoves } from '../../../shared/disruption/consolidation/moves.js';
import { consolidateUntilSettled } from '../../../shared/disruption/consolidation/settle.js';
import { LABEL } from '../../../shared/model/labels.js';
import { ALLOCATION_STRATEGIES } from '../../../shared/model/node-pool.js';
import { fleetNodeOf } from '../../../shared/scheduling/fleet.js';
import { plan } from '../../../shared/scheduling/planner.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { atRest, NOW_MS, provisioned } from '../../support/disruption.js';
import { pod, staysOf } from '../../support/disruption-scene.js';
import { costOf, inputOf, isIn, planFor, podsPerZone, spread, ZONE } from '../../support/scheduling.js';
import {
  aSetback,
  aTwin,
  batch,
  MINUTE,
  ON_DEMAND_ONLY,
  poolWith,
  SPOT_ONLY,
  TOLERANT,
  tally,
} from '../../support/spot.js';

const [D4S, D4AS, D4DS, D4ADS] = ['s', 'as', 'ds', 'ads'].map((series) => `Standard_D4${series}_v5`) as [
  string,
  string,
  string,
  string,
];
const sizes = [aTwin('s', 0.04), aTwin('as', 0.041), aTwin('ds', 0.047), aTwin('ads', 0.07)];
const market = aMarket({ sizes });
const using = (strategy: string, ...requirements: ReturnType<typeof isIn>[]) =>
  poolWith({ 'allocation-strategy': strategy }, requirements);
const listing = (...names: string[]) => isIn(LABEL.instanceType, ...names);

describe('buying', () => {
  it.each([
    ['on demand by default', poolWith({}, [ON_DEMAND_ONLY]), [D4S], 3],
    ['on spot by default', poolWith({}), [D4AS, D4S], 3],
    ['lowest-price', using('lowest-price'), [D4S], 3],
    ['price-capacity-optimized on demand', using('price-capacity-optimized', ON_DEMAND_ONLY), [D4AS, D4S], 3],
  ])('%s', (_, pool, used, zones) => {
    const result = planFor([batch(24), pool], market);
    expect(Object.keys(tally(result)).sort()).toEqual(used);
    expect(Object.keys(tally(result, ZONE))).toHaveLength(zones);
  });

  it('capacity-optimized pays more than the default for a second size', () => {
    const two = aMarket({ sizes: [sizes[0]!, sizes[2]!] });
    expect(tally(planFor([batch(12)], two))).toEqual({ [D4S]: 12 });
    expect(tally(planFor([batch(12), using('capacity-optimized')], two))[D4DS]).toBeGreaterThan(1);
  });

  it('spreads nodes that are bought one at a time', () => {
    const { cluster, fleet } = provisioned(inputOf([batch(1)], { market }));
    const [next] = plan({ ...inputOf([batch(1, { name: 'next' })], { market }), cluster, fleet }).launch;
    expect(next!.offering.size.name).toBe(D4AS);
    expect(next!.offering.zone).not.toBe(fleet[0]!.labels[ZONE]);
  });

  it('opens no agent pool just to spread when slots are few', () => {
    const result = plan(inputOf([batch(12)], { market, agentPools: { freeSlots: 20, exists: () => false } }));
    expect([tally(result), tally(result, ZONE)]).toEqual([{ [D4S]: 12 }, { 'eastus-1': 12 }]);
  });

  it("spreads within quota and the pods' own rules", () => {
    const pool = using('price-capacity-optimized', ON_DEMAND_ONLY);
    const pods = batch(12, { spec: spread(ZONE, 'web') });
    const result = planFor([pods, pool], aMarket({ sizes, quota: { as: 8 } }));
    expect(tally(result)).toEqual({ [D4S]: 10, [D4AS]: 2 });
    expect(Object.values(podsPerZone(result))).toEqual([4, 4, 4]);
  });

  it.each([
    ['lowest-price', 0, D4S, 0.04],
    ['price-capacity-optimized', 0, D4S, 0.04],
    ['capacity-optimized', 0, D4ADS, 0.07],
    ['capacity-optimized', 240, D4S, 0.04],
  ])('%s, with an eviction %i minutes old, buys %s and reports its real price', (strategy, minutes, size, price) => {
    const troubled = aMarket({ sizes: [sizes[0]!, sizes[3]!], setbacks: [aSetback({ ageMs: minutes * MINUTE })] });
    const result = planFor([batch(1), using(strategy, isIn(ZONE, 'eastus-1'))], troubled);
    expect([tally(result), costOf(result)]).toEqual([{ [size]: 1 }, price]);
  });

  it('avoids by default the zone, and then the size, that evicts', () => {
    const setbacks = [aSetback()];
    expect(tally(planFor([batch(1)], aMarket({ sizes, setbacks })))).toEqual({ [D4AS]: 1 });
    expect(tally(planFor([batch(1)], aMarket({ sizes: [sizes[0]!], setbacks })), ZONE)).toEqual({ 'eastus-2': 1 });
  });

  it('prioritized goes down the list as quota runs out, whatever the price', () => {
    const pool = using('prioritized', ON_DEMAND_ONLY, listing(D4ADS, D4DS, D4S));
    expect(tally(planFor([batch(4), pool], market))).toEqual({ [D4ADS]: 4 });
    const short = aMarket({ sizes, quota: { ads: 8, ds: 4 } });
    expect(tally(planFor([batch(4), pool], short))).toEqual({ [D4ADS]: 2, [D4DS]: 1, [D4S]: 1 });
  });

  it('prioritized reaches the end of a long list', () => {
    const many = [...'abcdefghijklmno'].map((letter) => aTwin(`${letter}s`, 0.04));
    const quota = Object.fromEntries(many.map(({ quotaFamily }) => [quotaFamily, 4]));
    const pool = using('prioritized', ON_DEMAND_ONLY, listing(...many.map(({ name }) => name)));
    expect(planFor([batch(15), pool], aMarket({ sizes: many, quota })).launch).toHaveLength(15);
  });

  it('prioritized tries every listed size on spot before any on demand', () => {
    const backoffs = [{ size: D4ADS, capacityType: 'spot' as const, untilMs: 1, cause: '' }];
    const { launch } = planFor(
      [batch(1), using('prioritized', listing(D4ADS, D4DS, D4S))],
      aMarket({ sizes, backoffs }),
    );
    expect(launch).toMatchObject([{ offering: { size: { name: D4DS }, capacityType: 'spot' } }]);
  });
});

describe('consolidation', () => {
  /** One node with one pod that needs three vCPUs. */
  function running(size: string, capacityType: string, pool: object, offered: Market, ageMinutes = 60) {
    const input = inputOf([pool, pod('web', 'a', 3, TOLERANT)], { market: offered });
    const { nodePools, nodeClasses } = input.cluster;
    const offering = listOfferings(nodePools[0]!, nodeClasses[0]!, { ...offered, backoffs: [] }).find(
      (each) => each.size.name === size && each.capacityType === capacityType,
    )!;
    const node = readyNode({ offering, customLabels: {}, pods: [] }, 'a', NOW_MS - ageMinutes * MINUTE);
    return atRest({ ...input, cluster: { ...input.cluster, nodes: [node] }, fleet: [fleetNodeOf(node)] });
  }
  function outcome(...scene: Parameters<typeof running>) {
    const decision = decideMoves(running(...scene));
    const offering = decision.moves[0]?.launch[0]?.offering;
    return offering ? `${offering.size.name} ${offering.capacityType}` : staysOf(decision).a;
  }
  const withLarge = aMarket({ sizes: [...sizes, aSize({ vCpus: 32 })] });
  const LARGE = 'Standard_D32s_v5';

  it('replaces a large idle spot node though only a few cheaper sizes exist, once it has cooled down', () => {
    expect(outcome(LARGE, 'spot', poolWith({}), withLarge, 15)).toBe(`${D4S} spot`);
    expect(outcome(LARGE, 'spot', poolWith({}), withLarge, 14)).toBe('CoolDown');
  });

  it('looks past the cool-down to show where it ends', () => {
    expect(consolidateUntilSettled(running(LARGE, 'spot', poolWith({}), withLarge, 0)).removed).toHaveLength(1);
  });

  it('keeps a spot node while spot is short', () => {
    const setbacks = [aSetback({ kind: 'NoCapacity' })];
    expect(outcome(LARGE, 'spot', poolWith({}), { ...withLarge, setbacks })).toBe('CoolDown');
  });

  it('takes a saving of 15% on demand, but not from spot to spot', () => {
    expect(outcome(D4DS, 'on-demand', using('lowest-price', ON_DEMAND_ONLY), market)).toBe(`${D4S} on-demand`);
    expect(outcome(D4DS, 'spot', using('lowest-price'), market)).toBe('NoSaving');
  });

  it('moves back to spot, but not into a size and zone that has just evicted', () => {
    const pool = poolWith({}, [listing(D4S), isIn(ZONE, 'eastus-1')]);
    const evicted = (minutes: number) => ({ ...market, setbacks: [aSetback({ ageMs: minutes * MINUTE })] });
    expect(outcome(D4S, 'on-demand', pool, evicted(29))).toBe('CoolDown');
    expect(outcome(D4S, 'on-demand', pool, evicted(30))).toBe(`${D4S} spot`);
  });

  it('does not leave a prioritized size for a cheaper one, even when its quota is used up', () => {
    const pool = using('prioritized', ON_DEMAND_ONLY, listing(D4ADS, D4S));
    expect(outcome(D4ADS, 'on-demand', pool, market)).toBe('NoSaving');
    expect(outcome(D4ADS, 'on-demand', pool, aMarket({ sizes, quota: { ads: 0 } }))).toBe('Preference');
  });

  it('leaves alone what any strategy has just bought', () => {
    const scenes = fc.record({
      strategy: fc.constantFrom(...ALLOCATION_STRATEGIES),
      type: fc.constantFrom(SPOT_ONLY, ON_DEMAND_ONLY),
      cents: fc.array(fc.integer({ min: 40, max: 60 }), { minLength: 4, maxLength: 4 }),
      replicas: fc.integer({ min: 1, max: 10 }),
      evictions: fc.nat(3),
    });
    const property = fc.property(scenes, ({ strategy, type, cents, replicas, evictions }) => {
      const priced = sizes.map(({ quotaFamily }, at) => aTwin(quotaFamily, cents[at]! / 1000));
      const setbacks = Array(evictions).fill(aSetback({ ageMs: 60 * MINUTE }));
      const pool = using(strategy, type, listing(D4ADS, D4DS, D4AS, D4S));
      const state = provisioned(inputOf([batch(replicas), pool], { market: aMarket({ sizes: priced, setbacks }) }));
      expect(state.cluster.nodes).toHaveLength(replicas);
      expect(decideMoves({ ...state, nowMs: NOW_MS + 60 * MINUTE }).moves).toEqual([]);
    });
    fc.assert(property, { seed: 5, numRuns: 60 });
  });
});
