import { LABEL } from '../../../shared/model/labels.js';
import { StaticCapacity } from '../../../shared/scheduling/static/static-capacity.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aNodeClass, aNodePool, aPod } from '../../support/objects.js';
import { inputOf, isIn, onNodes, planFor, SPOT_TOLERATION, whyNot, ZONE } from '../../support/scheduling.js';

const CPUS = 'karpenter.azure.com/sku-cpu';
const SPOT_ONLY = isIn(LABEL.capacityType, 'spot');
const tiny = aSize({ name: 'Standard_A1_v2', vCpus: 1, memoryMiB: 2048 });
const market = aMarket({ sizes: [tiny, aSize(), aSize({ vCpus: 8, zones: ['eastus-1'] })] });
const requiring = (...requirements: object[]) => [aNodePool({ requirements })];

describe.each([
  ['a pod', (objects) => whyNot(planFor([...objects, aPod({ tolerations: [SPOT_TOLERATION] })], market))],
  [
    'its own count',
    (objects) => {
      const input = inputOf(objects, { market });
      return new StaticCapacity(input).refusal(input.cluster.nodePools[0], []).message;
    },
  ],
])('a NodePool with nothing to sell to %s', (_, reasonFor) => {
  it.each([
    [
      'a size that is too small',
      requiring(isIn('karpenter.azure.com/sku-name', tiny.name)),
      /sku-name In \[Standard_A1_v2\].*under 2 vCPUs/,
    ],
    ['a misspelt size', requiring(isIn(LABEL.instanceType, 'Standard_D4s_v55')), /D4s_v55\]; check the spelling/],
    [
      'the zones of another region',
      requiring(isIn(CPUS, '4'), isIn(ZONE, 'uksouth-1')),
      /in eastus meets topology.kubernetes.io\/zone In \[uksouth-1\]/,
    ],
    ['a template label', [aNodePool({ labels: { [CPUS]: '3' } })], /sku-cpu In \[3\]/],
    [
      'a label that only NAP sets',
      requiring(isIn(LABEL.scaleSetPriority, 'regular')),
      /on-demand agent pools lack that label/,
    ],
    ['requirements that exclude each other', requiring(isIn(CPUS, '8'), isIn(ZONE, 'eastus-2')), /together/],
    [
      'its maximum price',
      [aNodePool({ requirements: [SPOT_ONLY], annotations: { 'joiner/spot-max-price': '0.001' } })],
      /joiner\/spot-max-price \(0.001\)/,
    ],
    [
      'a setting of its class',
      [aNodePool(), aNodeClass({ annotations: { 'joiner/kubelet-config': '{"kubeReserved":{"memoryMB":99000}}' } })],
      /rules out every size.*kubeReserved.memoryMB/,
    ],
    ['its missing class', [aNodePool({ nodeClass: 'gone' })], /gone is missing/],
  ])('names %s', (_what, objects, message) => {
    expect(reasonFor(objects)).toMatch(message);
  });
});

it.each([
  [LABEL.scaleSetPriority, 'regular', 'kubernetes.azure.com/priority'],
  ['eks.amazonaws.com/capacityType', 'ON_DEMAND', LABEL.capacityType],
  ['eks.amazonaws.com/nodegroup', 'workers', LABEL.nodePool],
])('tells a pod that selects %s=%s to select %s', (key, value, meant) => {
  expect(whyNot(planFor([aPod({ nodeSelector: { [key]: value } })]))).toContain(`select ${meant}`);
});

it('does not blame the label when a pod shuns spot and the NodePool has nothing else', () => {
  const spec = onNodes([{ key: LABEL.scaleSetPriority, operator: 'NotIn', values: ['spot'] }]);
  expect(whyNot(planFor([...requiring(SPOT_ONLY), aPod({ spec })]))).toContain('allow that in the NodePool');
});
