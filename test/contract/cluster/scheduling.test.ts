import { aDaemonSet, aDeployment, aNodeClass, aNodePool, aPod } from '../../support/objects.js';
import { type Joiner, startJoiner } from './joiner.js';

const HOST = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const CILIUM = { key: 'node.cilium.io/agent-not-ready', value: 'true', effect: 'NoExecute' };

const only = (key: string, ...values: string[]) => ({ key, operator: 'In', values });
const family = (name: string) => [
  only('karpenter.sh/capacity-type', 'on-demand'),
  only('karpenter.azure.com/sku-family', name),
];
const taint = (key: string, value: string) => [{ key, value, effect: 'NoSchedule' }];
const near = (app: string) => ({
  requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: { matchLabels: { app } }, topologyKey: HOST }],
});
const onHighMemory = { nodeSelectorTerms: [{ matchExpressions: [only('hardware', 'highmem')] }] };
const spread = {
  maxSkew: 1,
  topologyKey: ZONE,
  whenUnsatisfiable: 'DoNotSchedule',
  labelSelector: { matchLabels: { app: 'spread' } },
};

const NODE_POOLS = [
  aNodePool({ requirements: family('D'), weight: 10 }),
  aNodePool({ name: 'gpu', requirements: family('N'), taints: taint('sku', 'gpu') }),
  aNodePool({ name: 'highmem', requirements: family('E'), labels: { hardware: 'highmem' } }),
  aNodePool({ name: 'cilium', requirements: family('D'), labels: { cni: 'cilium' }, startupTaints: [CILIUM] }),
  aNodePool({
    name: 'system-surge',
    requirements: family('D'),
    labels: { 'kubernetes.azure.com/mode': 'system' },
    taints: taint('CriticalAddonsOnly', 'true'),
  }),
  ...['frontend', 'backend'].map((name) =>
    aNodePool({ name, requirements: family('D'), labels: { workload: name }, taints: taint('workload', name) }),
  ),
];

const WORKLOADS = [
  aDaemonSet({
    name: 'nvidia-device-plugin',
    tolerations: taint('sku', 'gpu'),
    nodeSelector: { 'kubernetes.azure.com/accelerator': 'nvidia' },
  }),
  aPod({ name: 'trainer', resources: { 'nvidia.com/gpu': 1 }, tolerations: taint('sku', 'gpu') }),
  ...['frontend', 'backend'].map((name) =>
    aPod({ name, nodeSelector: { workload: name }, tolerations: taint('workload', name) }),
  ),
  aPod({ name: 'selects', memory: '2Gi', nodeSelector: { hardware: 'highmem' } }),
  aPod({
    name: 'requires',
    memory: '2Gi',
    spec: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: onHighMemory } } },
  }),
  aPod({ name: 'networked', nodeSelector: { cni: 'cilium' } }),
  aPod({
    name: 'add-on',
    cpu: 5,
    nodeSelector: { 'kubernetes.azure.com/mode': 'system' },
    tolerations: [{ key: 'CriticalAddonsOnly', operator: 'Exists' }],
  }),
  aPod({ name: 'queued', cpu: 60, spec: { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] } }),
  aDeployment({ name: 'cache', replicas: 3, spec: { affinity: { podAntiAffinity: near('cache') } } }),
  aDeployment({
    name: 'web',
    replicas: 3,
    spec: { affinity: { podAntiAffinity: near('web'), podAffinity: near('cache') } },
  }),
  aDeployment({ name: 'spread', replicas: 6, spec: { topologySpreadConstraints: [spread] } }),
];
/** The daemon's one pod included, the gated one not. */
const PODS = 20;

let joiner: Joiner;
let nodesOf: (prefix: string) => Record<string, string>[];

beforeAll(async () => {
  joiner = await startJoiner();
  const { plane, waitFor, nodes, running } = joiner;
  await plane.apply(aNodeClass(), ...NODE_POOLS, ...WORKLOADS);
  const hasStartupTaint = ({ spec }) => spec.taints?.some(({ key }) => key === CILIUM.key);
  const { metadata } = await waitFor('a node has the startup taint', async () => (await nodes()).find(hasStartupTaint));
  await plane.kubectl('wait', '--for=condition=Ready', '--timeout=2m', `node/${metadata.name}`);
  await plane.kubectl('taint', 'node', metadata.name, `${CILIUM.key}-`);
  await waitFor('every pod runs', async () => (await running()).length === PODS);
  const isPlacing = ({ spec }) => spec.taints?.some(({ key }) => key === 'joiner/placing');
  await waitFor('every node is open to other pods', async () => !(await nodes()).some(isPlacing));

  const [pods, all] = [await running(), await nodes()];
  nodesOf = (prefix) =>
    pods
      .filter((pod) => pod.metadata.name.startsWith(prefix))
      .map((pod) => all.find((node) => node.metadata.name === pod.spec.nodeName).metadata.labels);
});
afterAll(() => joiner?.stop());

it.each([
  ['trainer', 'gpu'],
  ['frontend', 'frontend'],
  ['backend', 'backend'],
  ['selects', 'highmem'],
  ['requires', 'highmem'],
  ['networked', 'cilium'],
  ['add-on', 'system-surge'],
])('runs %s in NodePool %s', (pod, nodePool) => {
  expect(nodesOf(pod).map((labels) => labels['karpenter.sh/nodepool'])).toEqual([nodePool]);
});

it('runs each web pod beside a cache, and no two of either on a node', () => {
  const hosts = (app: string) => [...new Set(nodesOf(app).map((labels) => labels[HOST]))].sort();
  expect(hosts('web')).toHaveLength(3);
  expect(hosts('web')).toEqual(hosts('cache'));
});

it('spreads over the zones', () => {
  expect(
    nodesOf('spread')
      .map((labels) => labels[ZONE])
      .sort()
      .join(''),
  ).toBe('eastus-1eastus-1eastus-2eastus-2eastus-3eastus-3');
});

it('buys one GPU node, and nothing for the gated pod', async () => {
  const labels = (await joiner.nodes()).map(({ metadata }) => metadata.labels);
  expect(labels.filter((each) => each['karpenter.azure.com/sku-gpu-count'] !== '0')).toHaveLength(1);
  expect(Math.max(...labels.map((each) => Number(each['karpenter.azure.com/sku-cpu'])))).toBeLessThan(60);
});

it('does not put the startup taint back', async () => {
  const [node] = (await joiner.nodes()).filter(({ metadata }) => metadata.labels.cni);
  expect(node.spec.taints).toBeUndefined();
});

it('shows its decisions to kubectl, and needs no more than the shipped roles', async () => {
  expect(await joiner.plane.kubectl('get', 'events', '-A', '--field-selector', 'source=karpenter')).toMatch(
    /Launching .*\$/,
  );
  expect(
    await joiner.plane.kubectl(
      'get',
      'nodepool',
      'default',
      '-o',
      'jsonpath={.status.conditions[?(@.type=="Ready")].status}',
    ),
  ).toBe('True');
  expect(joiner.log()).not.toMatch(/answered 403/);
});
