import fc from 'fast-check';
import { aDeployment, aPod, aWorld, HOSTNAME, ZONE } from './support.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const near = (app, topologyKey = HOSTNAME, rest = {}) => ({
  topologyKey,
  labelSelector: { matchLabels: { app } },
  ...rest,
});
const onSmall = { matchExpressions: [{ key: HOSTNAME, operator: 'In', values: ['small'] }] };
const spread = (rest = {}) => ({
  topologySpreadConstraints: [near('web', ZONE, { maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...rest })],
});
const attracted = (term) => ({ affinity: { podAffinity: { [REQUIRED]: [term] } } });
const repelled = (term) => ({ affinity: { podAntiAffinity: { [REQUIRED]: [term] } } });
const port = (hostIP?) => ({ ports: [{ containerPort: 80, hostPort: 80, hostIP }] });
const sidecar = { name: 'side', restartPolicy: 'Always', resources: { requests: { cpu: '40' } } };

it.each([
  { rule: 'the emptiest node', expected: 'big' },
  { rule: 'a node selector', pod: { nodeSelector: { [HOSTNAME]: 'small' } }, expected: 'small' },
  {
    rule: 'required node affinity',
    pod: { affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [onSmall] } } } },
    expected: 'small',
  },
  {
    rule: 'preferred node affinity',
    pod: { affinity: { nodeAffinity: { [PREFERRED]: [{ weight: 1, preference: onSmall }] } } },
    expected: 'small',
  },
  { rule: 'a hard taint', big: { taints: [{ key: 'a', effect: 'NoSchedule' }] }, expected: 'small' },
  { rule: 'a soft taint', big: { taints: [{ key: 'a', effect: 'PreferNoSchedule' }] }, expected: 'small' },
  {
    rule: 'a toleration',
    big: { taints: [{ key: 'a', effect: 'NoSchedule' }] },
    pod: { tolerations: [{ key: 'a' }] },
    expected: 'big',
  },
  { rule: 'a taken host port', other: { nodeName: 'big', ...port() }, pod: port('10.0.0.4'), expected: 'small' },
  {
    rule: 'a host port on another address',
    other: { nodeName: 'big', ...port('10.0.0.5') },
    pod: port('10.0.0.4'),
    expected: 'big',
  },
  { rule: 'pod affinity', other: { nodeName: 'small' }, pod: attracted(near('other')), expected: 'small' },
  { rule: 'affinity to itself', pod: attracted(near('pod')), expected: 'big' },
  { rule: 'affinity to an absent pod', pod: attracted(near('other')), expected: undefined },
  {
    rule: 'preferred pod affinity',
    other: { nodeName: 'small' },
    pod: { affinity: { podAffinity: { [PREFERRED]: [{ weight: 1, podAffinityTerm: near('other') }] } } },
    expected: 'small',
  },
  { rule: 'its own anti-affinity', other: { nodeName: 'big' }, pod: repelled(near('other')), expected: 'small' },
  { rule: "another pod's anti-affinity", other: { nodeName: 'big', ...repelled(near('pod')) }, expected: 'small' },
  {
    rule: 'anti-affinity within its namespace',
    other: { nodeName: 'big', namespace: 'shop' },
    pod: repelled(near('other')),
    expected: 'big',
  },
  {
    rule: 'anti-affinity in all namespaces',
    other: { nodeName: 'big', namespace: 'shop' },
    pod: repelled(near('other', HOSTNAME, { namespaceSelector: {} })),
    expected: 'small',
  },
  { rule: "a sidecar's request", pod: { cpu: '40', initContainers: [sidecar] }, expected: undefined },
  { rule: 'a gate', pod: { schedulingGates: [{ name: 'queue' }] }, expected: undefined },
  { rule: 'another scheduler', pod: { schedulerName: 'volcano' }, expected: undefined },
])('$rule sends a pod to $expected', async ({ pod, other, big, expected }) => {
  const { cluster, addNode, seconds, nodeOf } = aWorld();
  addNode('big', { cpu: '64', memory: '256Gi', ...big });
  addNode('small', { cpu: '2', memory: '8Gi' });
  if (other) cluster.apply(aPod('other', other));
  cluster.apply(aPod('pod', pod));
  await seconds(5);
  expect(nodeOf('pod')).toBe(expected);
});

it.each([
  { rule: 'a hard spread', spec: spread(), counts: [3, 2] },
  { rule: 'a hard spread short of minDomains', spec: spread({ minDomains: 3 }), counts: [1, 1] },
  {
    rule: 'a spread that its node selector narrows',
    spec: { ...spread(), nodeSelector: { [HOSTNAME]: 'big' } },
    counts: [8, 0],
  },
  { rule: 'the default spread', spec: {}, counts: [6, 2] },
])('$rule leaves $counts replicas on a big and a small node', async ({ spec, counts }) => {
  const { cluster, addNode, seconds } = aWorld();
  addNode('big', { cpu: '64', memory: '256Gi' });
  addNode('small', { cpu: '2', memory: '8Gi', zone: 'eastus-2' });
  cluster.apply(aDeployment('web', 8, { cpu: '1', ...spec }));
  await seconds(10);
  expect(['big', 'small'].map((name) => cluster.podsOn(name).length)).toEqual(counts);
});

it('serves higher priority first, then the older pod, and retries when room appears', async () => {
  const { cluster, addNode, seconds, running } = aWorld();
  cluster.apply(aPod('older', { cpu: '4' }), aPod('newer', { cpu: '4' }), aPod('urgent', { cpu: '4', priority: 9 }));
  await seconds(5);
  addNode('n');
  await seconds(5);
  expect(running().map((pod) => pod.metadata.name)).toEqual(['urgent']);
  cluster.delete('Pod', 'urgent');
  await seconds(5);
  expect(running().map((pod) => pod.metadata.name)).toEqual(['older']);
});

async function settle(seed, workloads) {
  const world = aWorld(seed);
  world.cluster.apply(
    ...workloads.map(([replicas, millis], i) => aDeployment(`app${i}`, replicas, { cpu: `${millis}m` })),
  );
  for (const name of ['a', 'b', 'c']) {
    world.addNode(name, { preexisting: false });
    await world.seconds(3);
  }
  await world.seconds(30);
  return world;
}

it('never overfills a node, strands no pod that fits, and repeats itself from a seed', async () => {
  const millis = (pod) => Number.parseInt(pod.spec.containers[0].resources.requests.cpu, 10);
  const workloads = fc.array(fc.tuple(fc.nat(6), fc.integer({ min: 100, max: 3000 })), { maxLength: 5 });
  const property = fc.asyncProperty(fc.nat(), workloads, async (seed, shapes) => {
    const { cluster } = await settle(seed, shapes);
    const free = ['a', 'b', 'c'].map((name) => cluster.podsOn(name).reduce((left, pod) => left - millis(pod), 4000));
    expect(Math.min(...free)).toBeGreaterThanOrEqual(0);
    expect(cluster.pendingPods().filter((pod) => millis(pod) <= Math.max(...free))).toEqual([]);
    expect((await settle(seed, shapes)).cluster.list('Pod')).toEqual(cluster.list('Pod'));
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

it('sets no timer while a cluster is idle, even with a pod that fits nowhere', async () => {
  const { clock, seconds } = await settle(1, [
    [2, 500],
    [1, 9000],
  ]);
  let timers = 0;
  const after = clock.after.bind(clock);
  clock.after = (delayMs, action) => {
    timers++;
    return after(delayMs, action);
  };
  await seconds(24 * 3600);
  expect(timers).toBe(0);
});
