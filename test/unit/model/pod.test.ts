import fc from 'fast-check';
import { parseCluster } from '../../../shared/model/parse/cluster.js';
import { parseQuantity } from '../../../shared/model/parse/quantity.js';
import { wantsNode } from '../../../shared/model/pod.js';
import { GIB } from '../../../shared/model/resources.js';
import { tolerates } from '../../../shared/model/taints.js';
import { aDaemonSet, aPod, clusterOf } from '../../support/objects.js';

const container = (cpu, more = {}) => ({ name: 'main', resources: { requests: { cpu } }, ...more });
const sidecar = (cpu) => container(cpu, { name: 'sidecar', restartPolicy: 'Always' });
const specOf = (spec, options = {}) => clusterOf(aPod({ spec, ...options })).pods[0].spec;

describe('quantities', () => {
  it.each([
    ['1.1', 3, 1100],
    ['250m', 3, 250],
    ['100u', 3, 1],
    ['.5', 3, 500],
    ['1.5Gi', 0, 1.5 * GIB],
    ['129e6', 0, 129e6],
    ['1E', 0, 1e18],
    ['1E3', 0, 1000],
    ['2k', 0, 2000],
  ])('reads %s at scale %i as %d', (written, scale, amount) => {
    expect(parseQuantity(written, scale)).toBe(amount);
  });

  it.each(['', '1GB', '1K', '1 Gi', '-1', '1,5', 'NaN', '1e999', '0x10'])('refuses "%s"', (written) => {
    expect(parseQuantity(written)).toBeUndefined();
  });

  it('reads cores and millicores alike', () => {
    fc.assert(
      fc.property(fc.nat(10_000_000), (millis) => {
        expect([parseQuantity(`${millis}m`, 3), parseQuantity(String(millis / 1000), 3)]).toEqual([millis, millis]);
      }),
      { seed: 1 },
    );
  });
});

describe('effective requests', () => {
  it.each([
    ['a sidecar adds to the containers', { containers: [container(1)], initContainers: [sidecar(1)] }, 2000],
    [
      'a sidecar adds to a later init container',
      { containers: [container(1)], initContainers: [sidecar(1), container(3)] },
      4000,
    ],
    [
      'a sidecar leaves an earlier init container alone',
      { containers: [container(1)], initContainers: [container(3), sidecar(1)] },
      3000,
    ],
    ['overhead is added', { containers: [container(1)], overhead: { cpu: '250m' } }, 1250],
    ['a limit stands in for a missing request', { containers: [{ resources: { limits: { cpu: 2 } } }] }, 2000],
    ['a pod-level request replaces the sum', { containers: [container(1)], resources: { requests: { cpu: 3 } } }, 3000],
    [
      'a pod-level limit yields to container requests',
      { containers: [container(1)], resources: { limits: { cpu: 3 } } },
      1000,
    ],
    ['a pod-level limit counts when it is all there is', { containers: [{}], resources: { limits: { cpu: 3 } } }, 3000],
  ])('%s', (_, spec, cpu) => {
    expect(specOf(spec).requests).toEqual({ cpu, pods: 1 });
  });

  it('holds the larger figure during a resize, and the granted one when the resize is infeasible', () => {
    const containerStatuses = [container(2)];
    const conditions = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];
    expect(specOf({}, { cpu: 1, status: { containerStatuses } }).requests.cpu).toBe(2000);
    expect(specOf({}, { cpu: 9, status: { containerStatuses } }).requests.cpu).toBe(9000);
    expect(specOf({}, { cpu: 9, status: { containerStatuses, conditions } }).requests.cpu).toBe(2000);
  });
});

describe('pods', () => {
  it('takes container ports as host ports on the host network, those of sidecars too', () => {
    const ports = (containerPort) => ({ ports: [{ containerPort }] });
    const spec = { containers: [ports(80)], initContainers: [ports(81), { ...ports(82), restartPolicy: 'Always' }] };
    expect(specOf(spec).hostPorts).toEqual([]);
    expect(specOf({ ...spec, hostNetwork: true }).hostPorts).toEqual(
      [80, 82].map((number) => ({ address: '0.0.0.0', number, protocol: 'TCP' })),
    );
  });

  it("folds the pod's own labels and namespace into an affinity term", () => {
    const term = {
      topologyKey: 'rack',
      labelSelector: {},
      matchLabelKeys: ['rev', 'absent'],
      mismatchLabelKeys: ['team'],
    };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
    expect(specOf({ affinity }, { namespace: 'shop', labels: { rev: '7', team: 'a' } }).podAntiAffinity).toEqual([
      {
        topologyKey: 'rack',
        namespaces: ['shop'],
        selector: [
          { key: 'rev', operator: 'In', values: ['7'] },
          { key: 'team', operator: 'NotIn', values: ['a'] },
        ],
      },
    ]);
  });

  it('lists the rules that cannot be modelled', () => {
    const spec = specOf({
      resourceClaims: [{ name: 'gpu' }],
      tolerations: [{ key: 'sla', operator: 'Gt', value: '9' }],
    });
    expect(spec).toMatchObject({ unmodelled: ['resourceClaims', 'tolerations with Gt or Lt'], tolerations: [] });
  });

  it('shares one spec among equal pods, wherever they are bound', () => {
    const { pods } = clusterOf(aPod({ name: 'a', nodeName: 'n' }), aPod({ name: 'b' }), aPod({ name: 'c', cpu: 2 }));
    expect(pods[1].spec).toBe(pods[0].spec);
    expect(pods[2].spec.requests.cpu).toBe(2000);
  });

  it.each([
    ['with no status', {}, true],
    ['that is gated', { spec: { schedulingGates: [{ name: 'wait' }] } }, false],
    ['that is nominated', { status: { nominatedNodeName: 'n' } }, false],
    ['that has finished', { status: { phase: 'Succeeded' } }, false],
    ['that is being deleted', { metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } }, false],
  ])('tells whether a pod %s wants a node', (_, options, wants) => {
    expect(wantsNode(clusterOf(aPod(options)).pods[0])).toBe(wants);
  });

  it('passes over fields of a newer Kubernetes on a stored pod, and reports them in a manifest', () => {
    const spec = { futureField: true };
    expect(clusterOf(aPod({ spec, metadata: { resourceVersion: '7' } })).problems).toEqual([]);
    expect(clusterOf(aPod({ spec })).problems).toMatchObject([{ severity: 'warning', field: 'spec.futureField' }]);
  });

  it.each([
    [
      { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoreDuringExecution: [] } } },
      'preferredDuringSchedulingIgnoredDuringExecution',
    ],
    [{ nodeselector: {} }, 'nodeSelector'],
    [{ containers: [{ resources: { requests: { memory: '512m' } } }] }, '512Mi'],
    [{ nodeSelector: { 'kubernetes.io/os': 'Linux' } }, 'linux'],
    [{ nodeSelector: { 'karpenter.sh/capacitytype': 'spot' } }, 'karpenter.sh/capacity-type'],
    [{ containers: [{ resources: { request: { cpu: 1 } } }] }, 'requests'],
    [{ containers: [{ resources: { requests: { memroy: 1 } } }] }, 'memory'],
    [{ containers: [{ resources: { requests: { memory: '2GB' } } }] }, '2Gi'],
    [{ tolerations: [{ key: 'a', operator: 'Equals' }] }, 'Equal'],
  ])('answers %j with a suggestion', (spec, meant) => {
    expect(clusterOf(aPod({ spec })).problems).toMatchObject([
      { message: expect.stringContaining(`did you mean "${meant}"?`) },
    ]);
  });

  it('names the node of a pod that cannot be read, and keeps the other pods', () => {
    const cluster = parseCluster([{ body: aPod({ name: 'bad', cpu: 'lots', nodeName: 'n1' }) }, { body: aPod() }]);
    expect(cluster.pods.map(({ name }) => name)).toEqual(['pod']);
    expect(cluster.problems).toMatchObject([
      {
        severity: 'error',
        object: { name: 'bad' },
        field: 'spec.containers[0].resources.requests.cpu',
        nodeName: 'n1',
      },
    ]);
  });
});

it("gives a DaemonSet its controller's tolerations, and the network one only on the host network", () => {
  const toleratedBy = (spec) =>
    ['unschedulable', 'network-unavailable'].map((name) =>
      tolerates(clusterOf(aDaemonSet({ spec })).daemonSets[0].spec.tolerations, {
        key: `node.kubernetes.io/${name}`,
        value: '',
        effect: 'NoSchedule',
      }),
    );
  expect(toleratedBy({})).toEqual([true, false]);
  expect(toleratedBy({ hostNetwork: true })).toEqual([true, true]);
});

it('reads each stored pod in a list as it would read that pod alone', () => {
  const term = { topologyKey: 'rack', labelSelector: {}, matchLabelKeys: ['rev'] };
  const options = fc.record({
    name: fc.constantFrom('a', 'b'),
    namespace: fc.constantFrom('a', 'b'),
    labels: fc.constantFrom({ rev: '1' }, { rev: '2' }),
    nodeName: fc.constantFrom('n1', undefined),
    spec: fc.constantFrom(
      {},
      { priority: 5 },
      { initContainers: [sidecar(1)] },
      { initContainers: [container(1, { name: 'sidecar' })] },
      { volumes: [{ name: 'scratch', ephemeral: { volumeClaimTemplate: {} } }] },
      { topologySpreadConstraints: [{ ...term, maxSkew: 1 }] },
      { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } },
    ),
    status: fc.constantFrom(
      {},
      { containerStatuses: [container(2)] },
      { containerStatuses: [container('1m')] },
      { containerStatuses: [container('1m')], conditions: [{ type: 'PodResizePending', reason: 'Infeasible' }] },
    ),
  });
  fc.assert(
    fc.property(fc.array(options, { minLength: 30 }), (all) => {
      const objects = all.map((one) => ({ body: aPod({ ...one, metadata: { resourceVersion: '1' } }) }));
      expect(parseCluster(objects).pods).toEqual(objects.map((object) => parseCluster([object]).pods[0]));
    }),
    { seed: 1, numRuns: 20 },
  );
});
