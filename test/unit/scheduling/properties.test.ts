import fc from 'fast-check';
import { LABEL } from '../../../shared/model/labels.js';
import type { Pod } from '../../../shared/model/pod.js';
import { matches } from '../../../shared/model/requirements.js';
import { tolerates } from '../../../shared/model/taints.js';
import { plan } from '../../../shared/scheduling/planner.js';
import type { Plan, PlanInput } from '../../../shared/scheduling/types.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aDaemonSet, aDeployment, aNode, aNodePool, aPod } from '../../support/objects.js';
import {
  apart,
  HOST,
  inputOf,
  listening,
  near,
  preferring,
  SPOT_TOLERATION,
  spread,
  startingNode,
  term,
  ZONE,
} from '../../support/scheduling.js';

const RUNS = { seed: 20, numRuns: 40 };
const DAEMON_MILLIS = 200;
const sizes = [2, 4, 16, 64].flatMap((vCpus) => [
  aSize({ vCpus }),
  aSize({
    vCpus,
    name: `Standard_E${vCpus}s_v5`,
    quotaFamily: 'e',
    memoryMiB: vCpus * 8192,
    prices: { 'on-demand': vCpus * 0.063 },
  }),
]);

const RULES: ((app: string) => object)[] = [
  () => ({}),
  () => ({ tolerations: [SPOT_TOLERATION] }),
  () => ({ nodeSelector: { [ZONE]: 'eastus-2' } }),
  () => ({ spec: listening(80) }),
  () => ({ spec: near(term(HOST, 'app0')) }),
  () => ({ spec: near(term(ZONE, 'app0')) }),
  () => ({ spec: apart(term(HOST, 'app0')) }),
  () => ({ spec: apart(term(ZONE, 'app1')) }),
  (app) => ({ spec: apart(term(HOST, app)) }),
  (app) => ({ spec: spread(ZONE, app) }),
  (app) => ({ spec: spread(HOST, app, { maxSkew: 2 }) }),
  (app) => ({ spec: preferring('podAntiAffinity', { podAffinityTerm: term(HOST, app) }) }),
];

const workloads = (rules: typeof RULES) =>
  fc
    .array(
      fc.record({
        replicas: fc.integer({ min: 1, max: 12 }),
        cpu: fc.constantFrom(0.1, 0.5, 1, 3, 7),
        memory: fc.constantFrom('128Mi', '2Gi', '20Gi'),
        rule: fc.constantFrom(...rules),
      }),
      { minLength: 1, maxLength: 7 },
    )
    .map((apps) => apps.map(({ rule, ...app }, at) => aDeployment({ name: `app${at}`, ...app, ...rule(`app${at}`) })));

const scenarios = fc.record({
  apps: workloads(RULES),
  nodeZones: fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 3 }),
  limits: fc.constantFrom<Record<string, number>>({}, {}, { cpu: 40 }, { nodes: 5 }),
  quota: fc.constantFrom<Record<string, number>>(
    {},
    {},
    { standarddsv5family: 10 },
    { cores: 50, lowprioritycores: 8 },
  ),
  freeSlots: fc.constantFrom(2, 90),
});

function forEachScenario(check: (input: PlanInput, result: Plan) => void) {
  const property = fc.property(scenarios, ({ apps, nodeZones, limits, quota, freeSlots }) => {
    const nodes = nodeZones.map((zone, at) =>
      aNode({ name: `node${at}`, labels: { [ZONE]: `eastus-${zone}`, [LABEL.nodePool]: 'default' } }),
    );
    const input = inputOf(
      [
        ...apps,
        ...nodes,
        aNodePool({ limits }),
        aDaemonSet({ cpu: `${DAEMON_MILLIS}m`, tolerations: [SPOT_TOLERATION] }),
      ],
      {
        market: aMarket({ sizes, quota }),
        agentPools: { freeSlots, exists: () => false },
      },
    );
    check(input, plan(input));
  });
  fc.assert(property, RUNS);
}

function nodesAfter({ fleet }: PlanInput, { launch, placed }: Plan) {
  return [
    ...fleet.map((node) => ({ ...node, pods: placed.filter((move) => move.node === node.name).map(({ pod }) => pod) })),
    ...launch.map((node, at) => ({ ...startingNode(node, `new${at}`), pods: node.pods })),
  ];
}

const total = <T>(values: readonly T[], amountOf: (value: T) => number) =>
  values.reduce((sum, value) => sum + amountOf(value), 0);

it('accounts for every pod once, on a node where a naive reading of the rules allows it', () => {
  forEachScenario((input, result) => {
    const nodes = nodesAfter(input, result);
    const all = [...nodes.flatMap(({ pods }) => pods), ...result.unschedulable.map(({ pod }) => pod)];
    expect(all.map(({ uid }) => uid).sort()).toEqual(input.pods.map(({ uid }) => uid).sort());
    expect(result.unschedulable.filter(({ reasons }) => reasons.length === 0)).toEqual([]);
    for (const node of nodes) {
      const daemon = node.state === 'starting' ? DAEMON_MILLIS : 0;
      expect(total(node.pods, ({ spec }) => spec.requests.cpu ?? 0) + daemon).toBeLessThanOrEqual(node.allocatable.cpu);
      expect(total(node.pods, ({ spec }) => spec.requests.memory ?? 0)).toBeLessThanOrEqual(node.allocatable.memory);
      expect(total(node.pods, ({ spec }) => spec.hostPorts.length)).toBeLessThanOrEqual(1);
      for (const pod of node.pods) {
        const meets = ({ topologyKey, selector = [] }: Pod['spec']['podAffinity'][number]) =>
          nodes
            .filter(({ labels }) => labels[topologyKey] === node.labels[topologyKey])
            .flatMap(({ pods }) => pods.filter(({ labels }) => matches(selector, labels)));
        const verdicts = [
          matches(pod.spec.nodeSelector, node.labels),
          node.taints.every((taint) => tolerates(pod.spec.tolerations, taint)),
          pod.spec.podAffinity.every((each) => meets(each).length > 0),
          pod.spec.podAntiAffinity.every((each) => meets(each).every((other) => other === pod)),
        ];
        expect(verdicts).not.toContain(false);
      }
    }
  });
});

it('never exceeds a limit, a quota or the free agent pool slots', () => {
  forEachScenario((input, result) => {
    const { limits } = input.cluster.nodePools[0];
    const nodes = nodesAfter(input, result);
    const offerings = result.launch.map(({ offering }) => offering);
    expect(nodes.length).toBeLessThanOrEqual(limits.nodes ?? Infinity);
    expect(total(nodes, ({ capacity }) => capacity.cpu)).toBeLessThanOrEqual(limits.cpu ?? Infinity);
    expect(new Set(offerings).size).toBeLessThanOrEqual(input.agentPools?.freeSlots ?? 0);
    for (const [name, left] of Object.entries(input.market.catalog.quota)) {
      const counted = offerings.filter(({ size, capacityType }) =>
        (capacityType === 'spot' ? ['lowprioritycores'] : ['cores', size.quotaFamily]).includes(name),
      );
      expect(total(counted, ({ size }) => size.vCpus)).toBeLessThanOrEqual(left);
    }
  });
});

it('gives the same plan whatever the order of its input', () => {
  const outline = ({ launch, placed }: Plan) => [
    launch.map(
      ({ offering: { size, zone, capacityType }, pods }) =>
        `${size.name} ${zone} ${capacityType} ${pods.map(({ uid }) => uid)}`,
    ),
    placed.map(({ pod, node }) => `${pod.uid} ${node}`),
  ];
  forEachScenario((input, result) => {
    const market = { ...input.market, catalog: { ...input.market.catalog, sizes: sizes.toReversed() } };
    const reversed = plan({ ...input, market, pods: input.pods.toReversed(), fleet: input.fleet.toReversed() });
    expect(outline(reversed)).toEqual(outline(result));
  });
});

it('keeps every promise, so that a repeated round buys nothing for a promised pod', () => {
  forEachScenario((input, result) => {
    const fleet = nodesAfter(input, result);
    const starting = fleet.filter(({ state }) => state === 'starting');
    const promises = new Map(starting.flatMap(({ name, pods }) => pods.map(({ uid }) => [uid, name] as const)));
    const cluster = { ...input.cluster, pods: result.placed.map(({ pod, node }) => ({ ...pod, nodeName: node })) };
    const again = plan({ ...input, cluster, pods: input.pods.filter(({ uid }) => promises.has(uid)), fleet, promises });
    expect(new Map(again.placed.map(({ pod, node }) => [pod.uid, node]))).toEqual(promises);
  });
});

it('places every pod, evenly where asked, when nothing is scarce and no workload depends on another', () => {
  const property = fc.property(workloads([...RULES.slice(0, 4), ...RULES.slice(8)]), (apps) => {
    const input = inputOf(apps, { market: aMarket({ sizes }) });
    const { launch, unschedulable } = plan(input);
    expect(unschedulable).toEqual([]);
    for (const { labels, spec } of input.pods) {
      const counts = (zone?: string) =>
        launch
          .filter(({ offering }) => offering.zone === (zone ?? offering.zone))
          .map(({ pods }) => pods.filter((pod) => pod.labels.app === labels.app).length);
      const perZone = sizes[0].zones.map((zone) => total(counts(zone), Number));
      for (const { topologyKey, maxSkew } of spec.topologySpread) {
        const skew = topologyKey === ZONE ? Math.max(...perZone) - Math.min(...perZone) : Math.max(...counts());
        expect(skew).toBeLessThanOrEqual(maxSkew);
      }
    }
  });
  fc.assert(property, RUNS);
});

it('places some pod under a short budget, if any could be placed alone', () => {
  const shortages = fc.record({
    apps: workloads([(app) => ({ spec: spread(ZONE, app) }), () => ({ spec: spread(ZONE, 'app0') })]),
    running: fc.array(fc.tuple(fc.integer({ min: 0, max: 2 }), fc.integer({ min: 1, max: 3 })), { maxLength: 8 }),
    limits: fc.constantFrom<Record<string, number>>({}, { nodes: 1 }, { nodes: 2 }, { cpu: 2 }, { cpu: 8 }),
    quota: fc.constantFrom<Record<string, number>>({}, { cores: 4 }),
    freeSlots: fc.constantFrom(1, 2, 90),
  });
  const full = [1, 2, 3].map((zone) => aNode({ name: `n${zone}`, cpu: 0, labels: { [ZONE]: `eastus-${zone}` } }));
  const property = fc.property(shortages, ({ apps, running, limits, quota, freeSlots }) => {
    const pods = running.map(([app, zone], at) =>
      aPod({ name: `p${at}`, nodeName: `n${zone}`, labels: { app: `app${app}` } }),
    );
    const input = inputOf([...apps, ...full, ...pods, aNodePool({ limits })], {
      market: aMarket({ sizes, quota }),
      agentPools: { freeSlots, exists: () => false },
    });
    const samples = new Map(input.pods.map((pod) => [pod.labels.app, pod]));
    const buysFor = (pods: readonly Pod[]) => plan({ ...input, pods }).launch.length > 0;
    expect(buysFor(input.pods)).toBe([...samples.values()].some((pod) => buysFor([pod])));
  });
  fc.assert(property, RUNS);
});
