import fc from 'fast-check';
import { applyMoves } from '../../../shared/disruption/consolidation/apply.js';
import { decideMoves } from '../../../shared/disruption/consolidation/moves.js';
import type { DisruptionInput } from '../../../shared/disruption/types.js';
import { LABEL } from '../../../shared/model/labels.js';
import { censusOfNodes } from '../../../shared/provisioning/node-groups/members.js';
import { planWithNodeGroups } from '../../../shared/provisioning/node-groups/top-up.js';
import { aMarket } from '../../support/catalog.js';
import { NOW_MS, settle } from '../../support/disruption.js';
import { decide, movesOf, node, PINNED, pod, pool, scene, staysOf } from '../../support/disruption-scene.js';
import { group, inZones, kindsOf, resting, silent, withMinimum } from '../../support/node-groups.js';
import { aPodDisruptionBudget } from '../../support/objects.js';

const perZone = ({ cluster }: DisruptionInput) =>
  [1, 2, 3].map((zone) => cluster.nodes.filter(({ labels }) => labels[LABEL.zone] === `eastus-${zone}`).length);
const EXPIRING = { template: { expireAfter: '24h' } };
const OLD = { ageHours: 30 };

describe('scaling down', () => {
  it('leaves a group at its size alone, however empty', () => {
    expect(staysOf(decide([group(2), ...inZones([1, 1], 16)]))).toEqual({ a0: 'NodeGroup', b0: 'NodeGroup' });
  });

  it('takes from the fullest zone, and there the least disruptive node, whatever the budget', () => {
    const frozen = { disruption: { consolidateAfter: 'Never', budgets: [{ nodes: '0' }] } };
    const pods = [pod('p', 'a0'), pod('q', 'a0'), pod('r', 'a1')];
    expect(movesOf(decide([group(3, frozen), ...inZones([2, 1, 1]), ...pods]))).toEqual(['ScaledDown a1']);
  });

  it('goes on to the next zone when the fullest is protected, but waits for one that is still starting', () => {
    const nodes = inZones([2, 1]);
    expect(movesOf(decide([group(2), ...nodes, pod('p', 'a0', 1, PINNED), pod('q', 'a1', 1, PINNED)]))).toEqual([
      'ScaledDown b0',
    ]);
    const holds = new Map(['a0', 'a1'].map((name) => [name, { code: 'Starting', message: '' }]));
    expect(decide([group(2), ...nodes], { holds })).toMatchObject({ moves: [], oversized: new Map() });
  });

  it('launches from a dynamic NodePool first when the pods need it', () => {
    const decision = decide([group(0), pool({ name: 'dynamic' }), node('a'), pod('p', 'a')]);
    expect(movesOf(decision)).toEqual(['ScaledDown a -> D2']);
    expect(decision.moves[0].launch[0].offering.nodePool.name).toBe('dynamic');
  });

  it.each([
    ['a pod that fits nowhere else', [], 'NoRoom', /pod default\/p fits on no other node/],
    ['a spent budget', [aPodDisruptionBudget({ disruptionsAllowed: 0 })], 'PodDisruptionBudget', /web allows no/],
  ])('is held by %s, and says so', (_, objects, code, message) => {
    const decision = decide([group(0), node('a'), pod('p', 'a', 1, { labels: { app: 'web' } }), ...objects]);
    expect(staysOf(decision)).toEqual({ a: code });
    expect(decision.oversized.get('default')).toMatch(/^NodePool default has 1 node more than replicas: 0/);
    expect(decision.oversized.get('default')).toMatch(message);
  });

  it('counts no node that is leaving, doomed or silent', () => {
    const fields = { leaving: new Set(['a0']), doomed: new Set(['a1']) };
    expect(decide([group(2), ...inZones([3, 1]), silent('c', 3, 1)], fields).moves).toEqual([]);
  });
});

describe('rebalancing', () => {
  it('launches in the emptiest zone first, as fast as the budget allows', () => {
    const withBudget = (nodes: string) =>
      decide([group(6, { disruption: { budgets: [{ nodes }] } }), ...inZones([3, 3])]);
    expect(withBudget('5').moves.map(({ reason, launch }) => `${reason} ${kindsOf(launch)}`)).toEqual([
      'Rebalanced D2@3',
      'Rebalanced D2@3',
    ]);
    expect(withBudget('1').moves).toHaveLength(1);
    expect(staysOf(withBudget('0')).a0).toBe('Budget');
  });

  it('keeps the size that the pods need, and spares a node whose pod is tied to its zone', () => {
    const tied = pod('tied', 'a0', 3, { nodeSelector: { [LABEL.zone]: 'eastus-1' } });
    expect(movesOf(decide([group(2), ...inZones([2]), tied, pod('p', 'a1', 3)]))).toEqual(['Rebalanced a1 -> D4']);
  });

  it.each([
    ['has no capacity', [resting({ zone: 'eastus-3' })]],
    ['keeps failing', [2, 4, 8].map((count) => resting({ zone: 'eastus-3', size: `Standard_D${count}s_v5` }))],
  ])('waits while the empty zone %s', (_, backoffs) => {
    expect(decide([group(4), ...inZones([2, 2])], { market: aMarket({ backoffs }) }).moves).toEqual([]);
  });

  it('waits while the members of a lost zone are still there', () => {
    expect(decide([group(4), ...inZones([2, 2]), silent('c', 3, 30)]).moves).toEqual([]);
  });
});

describe('expiry', () => {
  it.each([
    ['a member', group(2, EXPIRING)],
    ['a node that a minimum keeps', withMinimum(2, EXPIRING)],
  ])('replaces %s one for one in its zone, though no pod needs it', (_, nodePool) => {
    const { moves } = decide([nodePool, node('old', 2, { ...OLD, zone: 2 }), node('young', 2)]);
    expect(moves.map(({ reason, launch }) => `${reason} ${kindsOf(launch)}`)).toEqual(['Expired D2@2']);
  });

  it('never goes before the successor, and names the limit that is in the way', () => {
    const { stays } = decide([group(1, { ...EXPIRING, limits: { nodes: 1 } }), node('old', 4, OLD)]);
    expect(stays.get('old').message).toMatch(/due to expire, but .* exceed limits.nodes/);
  });

  it('is saved by scaling the due node down', () => {
    expect(movesOf(decide([group(1, EXPIRING), node('a'), node('old', 4, OLD)]))).toEqual(['ScaledDown old']);
  });
});

describe('a minimum', () => {
  it('stops consolidation', () => {
    const decision = decide([withMinimum(2), ...inZones([1, 1, 1], 2)]);
    expect(movesOf(decision)).toEqual(['Empty a0']);
    expect(staysOf(decision)).toEqual({ b0: 'Minimum', c0: 'Minimum' });
  });

  it('is held by small nodes once the large ones are idle', () => {
    const { after } = settle(scene([withMinimum(2), ...inZones([2, 1], 16), pod('p', 'a0'), pod('q', 'a1')]));
    expect(after.cluster.nodes.map(({ labels }) => labels[LABEL.instanceType])).toEqual(
      Array(2).fill('Standard_D2s_v5'),
    );
  });
});

it('brings any group to its size and into balance over the zones that sell, and never dips below it', () => {
  const count = fc.integer({ min: 0, max: 5 });
  const cases = fc.record({
    counts: fc.tuple(count, count, count),
    replicas: fc.integer({ min: 1, max: 12 }),
    soldOut: fc.subarray([0, 1, 2], { maxLength: 2 }),
    budget: fc.constantFrom('1', '30%', '100%'),
  });
  const holds = ({ counts, replicas, soldOut, budget }) => {
    const nodes = inZones(counts);
    const pods = nodes.slice(0, replicas).map(({ metadata }) => pod(`on-${metadata.name}`, metadata.name));
    const market = aMarket({ backoffs: soldOut.map((at) => resting({ zone: `eastus-${at + 1}` })) });
    const start = scene([group(replicas, { disruption: { budgets: [{ nodes: budget }] } }), ...nodes, ...pods], {
      market,
    });
    const { launch } = planWithNodeGroups({ ...start, pods: [] }, censusOfNodes(start.cluster, NOW_MS));
    let serial = 0;
    const full = applyMoves(
      start,
      [{ reason: 'Deleted', sources: [], launch, placed: [], saving: 0 }],
      () => `up-${serial++}`,
    );
    const { after, decisions } = settle(full, (state) =>
      expect(state.cluster.nodes.length).toBeGreaterThanOrEqual(replicas),
    );

    const spread = perZone(after);
    expect(after.cluster.nodes).toHaveLength(replicas);
    expect(after.cluster.pods).toHaveLength(pods.length);
    expect(Math.max(...spread) - Math.min(...spread.filter((_, at) => !soldOut.includes(at)))).toBeLessThan(2);
    // No node is bought only to go again.
    const sources = decisions.flat().flatMap(({ sources }) => sources.map(({ name }) => name));
    expect(sources.filter((name) => name.includes('-'))).toEqual([]);
    expect(decideMoves(after).oversized.size).toBe(0);
  };
  fc.assert(fc.property(cases, holds), { seed: 5, numRuns: 150 });
});
