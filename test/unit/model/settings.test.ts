import fc from 'fast-check';
import { sizeListing } from '../../../shared/model/node-pool.js';
import { describeProblem } from '../../../shared/model/parse/cluster.js';
import { parseQuantity } from '../../../shared/model/parse/quantity.js';
import { formatResources } from '../../../shared/model/resources.js';
import { aNodeClass, aNodePool, clusterOf } from '../../support/objects.js';

const RUNS = { seed: 5, numRuns: 150 };
const setting = (name, value, more = {}) => ({ annotations: { [`joiner/${name}`]: value }, ...more });
const read = (options) => clusterOf(aNodePool(options));
const sizes = (key, operator = 'In') => ({
  requirements: [{ key, operator, values: ['Standard_E4s_v5', 'Standard_D4s_v5'] }],
});

describe('the settings for spot, node groups and repair', () => {
  it.each([
    [{ spec: { replicas: 0 } }, { replicas: 0 }],
    [{ spec: { replicas: 3 }, limits: { nodes: 4 } }, { replicas: 3 }],
    [setting('min-nodes', 2, { limits: { nodes: 2 } }), { minNodes: 2 }],
    [setting('live-labels', ' a = b,\r\n# why\r\nshop.io/c= # none\n'), { liveLabels: { a: 'b', 'shop.io/c': '' } }],
    [setting('live-labels', ''), { liveLabels: undefined }],
    [setting('allocation-strategy', 'Capacity-Optimized'), { allocationStrategy: 'capacity-optimized' }],
    [setting('spot-max-price', '0.98765'), { spotMaxPrice: 0.98765 }],
    [setting('spot-max-price', '.0500000'), { spotMaxPrice: 0.05 }],
    [setting('spot-max-price', -1), { spotMaxPrice: undefined }],
    [setting('spot-eviction-policy', 'deallocate'), { spotEvictionPolicy: 'Deallocate' }],
    [setting('repair', '*=NoAction'), { repairRules: { '*': { action: 'NoAction' } } }],
    [
      setting('repair', 'Ready=1h30m\r\nGPUMissing = 0s : replace, shop.io/Cold=NoAction'),
      {
        repairRules: {
          Ready: { waitMs: 5_400_000, action: 'Replace' },
          GPUMissing: { waitMs: 0, action: 'Replace' },
          'shop.io/Cold': { action: 'NoAction' },
        },
      },
    ],
  ])('reads %j', (options, expected) => {
    expect(read(options)).toMatchObject({ problems: [], nodePools: [expected] });
  });

  it.each(['node.kubernetes.io/instance-type', 'karpenter.azure.com/sku-name'])('keeps the order of %s', (key) => {
    const [nodePool] = read(setting('allocation-strategy', 'prioritized', sizes(key))).nodePools;
    expect(sizeListing(nodePool).values).toEqual(['Standard_E4s_v5', 'Standard_D4s_v5']);
  });

  it('takes the order of prioritized from a list of families', () => {
    const requirements = [{ key: 'karpenter.azure.com/sku-family', operator: 'In', values: ['E', 'D'] }];
    const annotations = { 'joiner/allocation-strategy': 'prioritized' };
    const [nodePool] = read(aNodePool({ annotations, requirements })).nodePools;
    expect(sizeListing(nodePool).values).toEqual(['E', 'D']);
  });

  it.each([
    [{ spec: { replicas: -1 } }, /spec.replicas: /],
    [{ spec: { replicas: 1.5 } }, /spec.replicas: /],
    [{ spec: { replicas: 5001 } }, /spec.replicas: .*5000/],
    [{ spec: { replicas: 1 }, weight: 5 }, /spec.weight: .*beside spec.replicas/],
    [{ spec: { replicas: 1 }, limits: { cpu: 8 } }, /spec.limits.cpu: .*beside spec.replicas/],
    [setting('min-nodes', 0, { spec: { replicas: 1 } }), /min-nodes: .*beside spec.replicas/],
    [setting('headroom-memory', '1Gi', { spec: { replicas: 1 } }), /headroom-memory: .*beside spec.replicas/],
    [setting('min-nodes', 3, { limits: { nodes: 2 } }), /min-nodes: is 3, above spec.limits.nodes of 2/],
    [setting('min-nodes', -1), /min-nodes: "-1" is not a whole number/],
    [setting('min-nodes', 5001), /min-nodes: .*limit of 5000/],
    [setting('live-labels', 'team'), /live-labels: "team" is not a key and a value/],
    [setting('live-labels', 'a=1,a=2'), /repeats a/],
    [setting('live-labels', 'a=b c'), /not a valid value/],
    [setting('live-labels', 'karpenter.sh/nodepool=x'), /cannot choose it/],
    [setting('live-labels', 'kubernetes.azure.com/scalesetpriority=regular'), /cannot change on a running node/],
    [setting('live-labels', 'node-role.kubernetes.io/web='), /AKS agent pools refuse/],
    [setting('live-labels', 'a=1', { labels: { a: '1' } }), /a is also in the template/],
    [setting('live-labels', 'a=1', { requirements: [{ key: 'a', operator: 'Exists' }] }), /a is also in the template/],
    [setting('live-labels', Array.from({ length: 51 }, (_, n) => `k${n}=`).join()), /limit of 50/],
    [setting('allocation-strategy', 'lowest-prize'), /allocation-strategy: .*mean "lowest-price"/],
    [setting('allocation-strategy', 'prioritized'), /allocation-strategy: .*needs an In requirement/],
    [setting('allocation-strategy', 'prioritized', sizes('karpenter.azure.com/sku-name', 'NotIn')), /needs an In/],
    ...['0', '-2', '0.000001', '0.123456', '1e-3', 'NaN', '', '.'].map((price) => [
      setting('spot-max-price', price),
      /spot-max-price: .*at most five decimals$/,
    ]),
    [setting('spot-max-price', '0,05'), /mean "0.05"/],
    [setting('spot-eviction-policy', 'Stop'), /spot-eviction-policy: .*Delete, Deallocate/],
    [setting('repair', 'Ready=10m:Reboot'), /repair: Ready: AKS does not support a Reboot .* Compute/],
    [setting('repair', 'Ready=Reboot'), /AKS does not support/],
    [setting('repair', 'Ready=Replace'), /needs a wait/],
    [setting('repair', 'Ready=10'), /not a duration/],
    [setting('repair', 'Ready=10m:Replase'), /mean "Replace"/],
    [setting('repair', 'Ready=10m:Replace:now'), /not a wait and an action/],
    [setting('repair', 'Ready=1m,Ready=2m'), /repeats Ready/],
    [setting('repair', '*=10m'), /takes only NoAction/],
    [setting('repair', 'off'), /not a condition and a rule/],
  ])('refuses %j', (options, message) => {
    const { nodePools, problems } = read(options);
    expect([nodePools, problems.map(describeProblem)]).toEqual([[], [expect.stringMatching(message)]]);
  });

  it.each(['NotReady', 'ready'])('warns that a rule for %s will never apply', (condition) => {
    expect(read(setting('repair', `${condition}=5m`)).problems).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('mean "Ready"') },
    ]);
  });

  it("warns of tags that leave no room for Joiner's own", () => {
    const tags = Object.fromEntries(Array.from({ length: 46 }, (_, n) => [`t${n}`, '']));
    expect(clusterOf(aNodeClass({ spec: { tags } })).problems).toMatchObject([{ field: 'spec.tags' }]);
  });
});

describe('for any input', () => {
  const word = fc.stringMatching(/^x[a-z0-9]{0,8}$/);
  const separator = fc.constantFrom(',', ' , ', '\n', '\r\n', ',\n\n');

  it('every price of five decimals is read exactly, and none of six', () => {
    const property = fc.property(fc.integer({ min: 1, max: 1e8 }), fc.integer({ min: 1, max: 9 }), (units, digit) => {
      const price = (units / 1e5).toFixed(5);
      expect(read(setting('spot-max-price', price)).nodePools[0].spotMaxPrice).toBe(units / 1e5);
      expect(read(setting('spot-max-price', price + digit)).nodePools).toEqual([]);
    });
    fc.assert(property, RUNS);
  });

  it('labels come back as they were written', () => {
    const property = fc.property(fc.dictionary(word, word, { minKeys: 1 }), separator, (labels, between) => {
      const text = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
      expect(read(setting('live-labels', text.join(between))).nodePools[0].liveLabels).toEqual(labels);
    });
    fc.assert(property, RUNS);
  });

  it('repair rules come back as they were written', () => {
    const rule = fc.record({
      waitMs: fc.nat(9999).map((seconds) => seconds * 1000),
      action: fc.constantFrom('Replace', 'NoAction'),
    });
    const property = fc.property(fc.dictionary(word, rule, { minKeys: 1 }), separator, (rules, between) => {
      const text = Object.entries(rules).map(([type, { waitMs, action }]) => `${type}=${waitMs / 1000}s:${action}`);
      expect(read(setting('repair', text.join(between))).nodePools[0].repairRules).toEqual(rules);
    });
    fc.assert(property, RUNS);
  });

  it('a setting is either read or refused under its own name', () => {
    const names = ['min-nodes', 'live-labels', 'allocation-strategy', 'spot-max-price', 'repair'];
    const piece = fc.constantFrom(...'=,:\n*-.1#/ ', 'Ready', '5m', 'NoAction', '__proto__', 'constructor', 'é');
    const property = fc.property(fc.constantFrom(...names), fc.array(piece), (name, pieces) => {
      const { nodePools, problems } = read(setting(name, pieces.join('')));
      const errors = problems.filter(({ severity }) => severity === 'error').map(({ field }) => field);
      expect(errors).toEqual(nodePools.length > 0 ? [] : [`metadata.annotations.joiner/${name}`]);
    });
    fc.assert(property, { ...RUNS, numRuns: 500 });
  });

  it('formatted resources read back the same', () => {
    const amount = fc.tuple(fc.integer({ min: 1, max: 9999 }), fc.constantFrom(1, 1000, 2 ** 10, 2 ** 20, 2 ** 30));
    const property = fc.property(amount, ([count, unit]) => {
      const { cpu, memory } = formatResources({ cpu: count * unit, memory: count * unit });
      expect([parseQuantity(cpu, 3), parseQuantity(memory)]).toEqual([count * unit, count * unit]);
    });
    fc.assert(property, RUNS);
  });
});
