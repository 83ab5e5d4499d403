import { decideMoves } from '../../../shared/disruption/consolidation/moves.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { NOW_MS } from '../../support/disruption.js';
import { decide, HOUR, movesOf, node, PINNED, pod, pool, scene, staysOf } from '../../support/disruption-scene.js';
import { aPodDisruptionBudget } from '../../support/objects.js';

const expiring = (template = {}, disruption = {}) =>
  pool({ template: { expireAfter: '100h', ...template }, disruption: { consolidateAfter: 'Never', ...disruption } });
const old = (options = {}) => node('a', 4, { ageHours: 101, ...options });
const cohort = (ageHours: number) =>
  Array.from({ length: 40 }, (_, at) => [node(`n${at}`, 4, { ageHours }), pod(`p${at}`, `n${at}`, 3)]).flat();

describe('expiry', () => {
  it('replaces an old node even with a dearer one, with consolidation off', () => {
    const market = aMarket({ sizes: [aSize(), aSize({ vCpus: 8 })], backoffs: [backoff('Standard_D4s_v5')] });
    const decision = decide([expiring(), old(), pod('p', 'a', 3)], { market });
    expect(movesOf(decision)).toEqual(['Expired a -> D8']);
    expect(decision.moves[0]?.saving).toBeCloseTo(-0.192, 3);
    expect(decision.moves[0]).not.toHaveProperty('forceAfterMs');
  });

  it('buys nothing when the pods fit elsewhere', () => {
    expect(movesOf(decide([expiring(), old(), pod('p', 'a'), node('b')]))).toEqual(['Expired a']);
  });

  it('falls back on a node like the old one when the cheapest would strand a pod', () => {
    const [topologyKey, labels] = ['topology.kubernetes.io/zone', { app: 'web' }];
    const spread = {
      maxSkew: 1,
      topologyKey,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: labels },
    };
    const decision = decide([
      pool({ template: { expireAfter: '100h' }, disruption: { consolidateAfter: 'Never' }, limits: { cpu: 18 } }),
      node('a', 8, { ageHours: 101 }),
      pod('web', 'a', '3500m', { labels, spec: { topologySpreadConstraints: [spread] } }),
      pod('zonal', 'a', 2, { spec: { nodeSelector: { [topologyKey]: 'eastus-1' } } }),
      node('b', 2),
      pod('other', 'b'),
    ]);
    expect(movesOf(decision)).toEqual(['Expired a -> D8']);
  });

  it('never happens with expireAfter: Never', () => {
    expect(decide([expiring({ expireAfter: 'Never' }), old({ ageHours: 100_000 })]).moves).toEqual([]);
  });

  it('spreads nodes created together over the last tenth of their life, each with its replacement', () => {
    const input = scene([expiring(), ...cohort(90)]);
    const decisions = [0, 2.5, 5, 7.5, 10].map((hours) => decideMoves({ ...input, nowMs: NOW_MS + hours * HOUR }));
    const due = decisions.map(({ moves }) => moves.length);
    expect([due[0], due[4]]).toEqual([0, 40]);
    for (let at = 1; at < due.length; at++) expect(due[at]! - due[at - 1]!).toBeGreaterThanOrEqual(5);
    expect(decisions[4]?.moves.every(({ launch }) => launch.length === 1)).toBe(true);
  });

  it('begins at most a day early', () => {
    expect(decide([expiring({ expireAfter: '2000h' }), ...cohort(1976)]).moves).toEqual([]);
  });

  it('keeps to the budget for drift, oldest first', () => {
    const budgets = [{ nodes: '1', reasons: ['Drifted'] }];
    const decision = decide([expiring({}, { budgets }), ...cohort(101), node('z', 4, { ageHours: 200 })]);
    expect(movesOf(decision)).toEqual(['Expired z']);
    expect(decision.stays.get('n0')).toEqual({ code: 'Budget', message: expect.stringContaining('due to expire') });
  });

  it('waits, and says so, while no replacement can be bought', () => {
    const objects = [expiring({ terminationGracePeriod: '1h' }), old(), pod('p', 'a', 3)];
    const { stays } = decide(objects, { market: aMarket({ quota: { cores: 0 } }) });
    expect(stays.get('a')?.message).toMatch(/due to expire, but pod default\/p .* quota/);
  });

  it('is not stopped by an annotation on the node, but is by a hold', () => {
    const objects = [expiring(), old(PINNED)];
    expect(movesOf(decide(objects))).toEqual(['Expired a']);
    expect(decide(objects, { holds: new Map([['a', { code: 'Resting', message: '' }]]) }).moves).toEqual([]);
  });

  describe.each([
    { code: 'DoNotDisrupt', objects: [pod('p', 'a', 3, PINNED)] },
    { code: 'BarePod', objects: [pod('p', 'a', 3, { owner: undefined })] },
    {
      code: 'PodDisruptionBudget',
      objects: [pod('p', 'a', 3, { labels: { app: 'web' } }), aPodDisruptionBudget({ disruptionsAllowed: 0 })],
    },
  ])('against $code', ({ code, objects }) => {
    const graceful = expiring({ terminationGracePeriod: '2h' });

    it('waits without a terminationGracePeriod', () => {
      const { stays } = decide([expiring(), old(), ...objects]);
      expect(stays.get('a')).toEqual({ code, message: expect.stringContaining('due to expire') });
    });

    it('waits while it is only early', () => {
      expect(staysOf(decide([graceful, old({ ageHours: 99.99 }), ...objects]))).toEqual({ a: code });
    });

    it('goes ahead with a deadline once the node is past its expiry', () => {
      const { moves } = decide([graceful, old(), ...objects]);
      expect(moves).toMatchObject([{ reason: 'Expired', forceAfterMs: 2 * HOUR, launch: [{}] }]);
    });
  });

  it('gives no deadline to the consolidation of an expired node', () => {
    const disruption = { consolidateAfter: '0s', budgets: [{ nodes: '0', reasons: ['Drifted'] }] };
    const decision = decide([expiring({ terminationGracePeriod: '2h' }, disruption), old()]);
    expect(movesOf(decision)).toEqual(['Empty a']);
    expect(decision.moves[0]).not.toHaveProperty('forceAfterMs');
  });
});

function backoff(size: string) {
  return { size, untilMs: Infinity, cause: 'no capacity' };
}
