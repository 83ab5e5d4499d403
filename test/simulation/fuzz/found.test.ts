import { parsePrices, parseUsage } from '../../../shared/catalog/parse.js';
import { describeProblem } from '../../../shared/model/parse/cluster.js';
import { parseDuration } from '../../../shared/model/parse/disruption.js';
import { parseManifests } from '../../../shared/model/parse/manifests.js';
import { parseQuantity } from '../../../shared/model/parse/quantity.js';
import { HOUR_MS } from '../../../shared/model/time.js';
import { copyOf } from './mutate.js';
import { checkRenaming, OBJECTS } from './objects.js';

// The right values for rare inputs, which a short run of the fuzzer may miss.

function readChanged(kind: string, change: (body) => unknown) {
  const body = copyOf(OBJECTS.find((object) => object.kind === kind));
  change(body);
  const cluster = parseManifests([{ body }]);
  return { ...cluster, messages: cluster.problems.map(describeProblem) };
}

it('caps quantities and durations where Kubernetes and Go end', () => {
  expect([parseQuantity('1e308'), parseDuration('999999999h')]).toEqual([2 ** 63, 2_562_047 * HOUR_MS]);
});

it.each([
  ['0 0 31 2,4 *', [expect.stringMatching(/budgets\[1\]\.schedule: .* is not a cron schedule/)]],
  ['0 0 31 2,4 mon', []],
  ['0 0 29 2 *', []],
])('judges whether the schedule "%s" ever comes', (schedule, expected) => {
  const { messages } = readChanged('NodePool', ({ spec }) => Object.assign(spec.disruption.budgets[1], { schedule }));
  expect(messages).toEqual(expected);
});

it('refuses a selector on __proto__, which would otherwise select every node', () => {
  const nodeSelector = JSON.parse('{"__proto__": "x"}');
  const { messages } = readChanged('Deployment', ({ spec }) => Object.assign(spec.template.spec, { nodeSelector }));
  expect(messages).toEqual([expect.stringContaining('nodeSelector.__proto__: is not a valid key')]);
});

it.each(['ownabsent', 'ownmissing', 'ownrack'])('plans alike when the label %s is named constructor', (own) => {
  checkRenaming([own, 'constructor']);
});

it('inherits no status and no resource for a Node', () => {
  const { nodes } = readChanged('Node', ({ status }) => {
    status.conditions[1].status = 'constructor';
    status.allocatable = { pods: '5', constructor: '1' };
  });
  expect([nodes[0].conditions[0].status, Object.keys(nodes[0].allocatable)]).toEqual(['Unknown', ['pods']]);
});

it('reads a negative grace period as one second', () => {
  const { pods } = readChanged('Pod', ({ spec }) => Object.assign(spec, { terminationGracePeriodSeconds: -5 }));
  expect(pods[0].spec.gracePeriodSeconds).toBe(1);
});

it('refuses a price or a use of quota that no sum could hold', () => {
  expect(() => parsePrices([{ armSkuName: 'a', retailPrice: 1e308 }], 'eastus', 0)).toThrow('row 1 (a): retailPrice');
  expect(() => parseUsage([{ name: { value: 'cores' }, currentValue: -1, limit: 1 }])).toThrow('currentValue');
});
