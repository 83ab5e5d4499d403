import fc from 'fast-check';
import { parseCluster } from '../../../shared/model/parse/cluster.js';
import {
  aDaemonSet,
  aDeployment,
  aNode,
  aNodeClass,
  aNodePool,
  aPod,
  aPodDisruptionBudget,
  clusterOf,
} from '../../support/objects.js';

const namesOf = (...objects) => clusterOf(...objects).pods.map(({ name }) => name);
const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name, controller: true }] });

function aWorkload(apiVersion, kind, spec, more = {}) {
  const { metadata, spec: deployment } = aDeployment();
  return { apiVersion, kind, metadata, spec: { template: deployment.template, ...spec }, ...more };
}

const storage = [
  {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data' },
    spec: { storageClassName: '' },
    status: { phase: 'Lost' },
  },
  {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'pv' },
    spec: { csi: { driver: 'd', volumeAttributes: { skuName: 'P' } } },
  },
  {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'fast', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: 'kubernetes.io/azure-disk',
    allowedTopologies: [{ matchLabelExpressions: [{ key: 'zone', values: ['a'] }] }],
  },
  {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSINode',
    metadata: { name: 'node' },
    spec: { drivers: [{ name: 'd', allocatable: { count: 8 } }, { name: 'e' }] },
  },
];

describe('a cluster', () => {
  it('holds nodes, namespaces, budgets and storage', () => {
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
    const node = aNode({ spec: { unschedulable: true }, metadata: { creationTimestamp: '1970-01-01T00:00:01Z' } });
    expect(clusterOf(node, namespace, aPodDisruptionBudget({ minAvailable: '50%' }), ...storage)).toMatchObject({
      problems: [],
      nodes: [{ ready: true, cordoned: true, createdAtMs: 1000, allocatable: { cpu: 4000, pods: 110 } }],
      namespaces: [{ labels: { 'kubernetes.io/metadata.name': 'shop' } }],
      podDisruptionBudgets: [{ minAvailable: '50%', selector: [{ key: 'app', values: ['web'] }] }],
      volumeClaims: [{ storageClassName: '', unusable: true }],
      volumes: [{ driver: 'd', attributes: { skuname: 'P' } }],
      storageClasses: [
        { isDefault: true, provisioner: 'disk.csi.azure.com', allowedTopologies: [{ labels: [{ key: 'zone' }] }] },
      ],
      attachLimits: [{ byDriver: { d: 8 } }],
    });
  });

  it("ignores other kinds, and another project's kind of the same name", () => {
    const others = [
      null,
      7,
      { ...aDeployment(), kind: 'ReplicaSet' },
      { ...aNodePool(), apiVersion: 'example.com/v1' },
    ];
    expect(parseCluster(others.map((body) => ({ body })))).toEqual(parseCluster([]));
  });

  it('either reads an object or reports an error, whichever field is replaced by whatever', () => {
    const pathsOf = (value) =>
      typeof value === 'object'
        ? Object.keys(value).flatMap((key) => [[key], ...pathsOf(value[key]).map((path) => [key, ...path])])
        : [];
    const pool = aNodePool({
      limits: { cpu: 1 },
      requirements: [{ key: 'team', operator: 'In', values: ['a'] }],
      taints: [{ key: 'a', effect: 'NoSchedule' }],
      spec: { disruption: { consolidateAfter: '1m', budgets: [{ nodes: '1', schedule: '@daily', duration: '1h' }] } },
    });
    const nodeClass = aNodeClass({ spec: { imageFamily: 'Ubuntu', kubelet: { containerLogMaxSize: '1Mi' } } });
    const pod = aPod({ nodeName: 'n', nodeSelector: { 'kubernetes.io/os': 'linux' }, tolerations: [{ key: 'a' }] });
    const targets = [
      pod,
      pool,
      nodeClass,
      aNode(),
      aDaemonSet(),
      aPodDisruptionBudget({ minAvailable: 1 }),
      ...storage,
    ].flatMap((body) =>
      pathsOf(body)
        .filter(([key]) => key !== 'kind' && key !== 'apiVersion')
        .map((path) => ({ body, path })),
    );
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom({ toString: 1 }, [{ toString: 1 }], 'constructor', 1e308),
    );
    fc.assert(
      fc.property(fc.constantFrom(...targets), junk, (target, value) => {
        const body = JSON.parse(JSON.stringify(target.body));
        target.path.slice(0, -1).reduce((parent, key) => parent[key], body)[target.path.at(-1)] = value;
        const { problems, ...lists } = parseCluster([{ body }]);
        expect(Object.values(lists).flat()).toHaveLength(problems.some(({ severity }) => severity === 'error') ? 0 : 1);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('manifests', () => {
  it('count a Deployment, its ReplicaSets and their pods once', () => {
    const replicaSet = {
      ...aDeployment({ name: 'web-5d8', replicas: 3, metadata: ownedBy('Deployment', 'web') }),
      kind: 'ReplicaSet',
    };
    const pod = aPod({ name: 'web-5d8-x', metadata: ownedBy('ReplicaSet', 'web-5d8') });
    expect(namesOf(aDeployment({ replicas: 3 }), replicaSet, pod)).toEqual(['web-5d8-x', 'web-0', 'web-1']);
    expect(namesOf(aDeployment({ replicas: 3 }), pod)).toEqual(['web-5d8-x', 'web-0', 'web-1']);
    expect(namesOf(replicaSet, pod)).toEqual(['web-5d8-x', 'web-5d8-0', 'web-5d8-1']);
  });

  it('replace a replica that has failed', () => {
    const evicted = aPod({ name: 'old', metadata: ownedBy('ReplicaSet', 'web-5d8'), status: { phase: 'Failed' } });
    expect(namesOf(aDeployment(), evicted)).toEqual(['old', 'web-0']);
  });

  it("fill a StatefulSet's missing ordinals, each with its own claim", () => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { storageClassName: 'fast' } }];
    const set = aWorkload('apps/v1', 'StatefulSet', { replicas: 3, volumeClaimTemplates });
    const { pods } = clusterOf(set, aPod({ name: 'web-1', metadata: ownedBy('StatefulSet', 'web') }));
    expect(pods.slice(1).map(({ spec }) => spec.volumes)).toEqual(
      ['data-web-0', 'data-web-2'].map((claimName) => [{ claimName, template: { storageClassName: 'fast' } }]),
    );
  });

  it.each([
    [{}, {}, 1],
    [{ parallelism: 5, completions: 3 }, {}, 3],
    [{ parallelism: 5, completions: 10 }, { succeeded: 8 }, 2],
    [{ parallelism: 5, suspend: true }, {}, 0],
    [{}, { conditions: [{ type: 'Failed', status: 'True' }] }, 0],
  ])('give a Job of %j and status %j %i pods', (spec, status, count) => {
    expect(namesOf(aWorkload('batch/v1', 'Job', spec, { status }))).toHaveLength(count);
  });

  it('use the last copy of an object, and say so', () => {
    const cluster = clusterOf(aDeployment({ replicas: 5 }), aDeployment({ replicas: 1 }));
    expect(cluster).toMatchObject({ pods: [{ name: 'web-0' }], problems: [{ severity: 'warning' }] });
  });

  it.each([
    [{ kind: 'Deploymnet' }, 'kind', 'Deployment'],
    [{ apiVersion: 'extensions/v1beta1' }, 'apiVersion', 'apps/v1'],
  ])('do not lose a workload to the slip %j', (slip, field, meant) => {
    expect(clusterOf({ ...aDeployment(), ...slip }).problems).toMatchObject([
      { severity: 'error', field, message: expect.stringContaining(`did you mean "${meant}"?`) },
    ]);
  });

  it('refuse a kind that no API server could have', () => {
    expect(clusterOf({ ...aPod(), kind: 'Ｐｏｄ' }).problems).toMatchObject([{ severity: 'error', field: 'kind' }]);
  });

  it('are refused past the replica limit, counted over all workloads', () => {
    const cluster = clusterOf(...['a', 'b'].map((name) => aDeployment({ name, replicas: 150_000 })));
    expect(cluster).toMatchObject({
      pods: [],
      problems: [{ severity: 'error', object: { name: 'b' }, field: 'spec.replicas' }],
    });
  });
});
