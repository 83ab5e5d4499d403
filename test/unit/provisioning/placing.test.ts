import { bindingsFor, PLACING_TAINT } from '../../../shared/provisioning/placing.js';
import { aDeployment, aNode, clusterOf } from '../../support/objects.js';

const ZONE = 'topology.kubernetes.io/zone';
const HOST = 'kubernetes.io/hostname';
const labels = { app: 'web' };
const labelSelector = { matchLabels: labels };

const spread = (topologyKey: string, whenUnsatisfiable = 'DoNotSchedule') => ({
  topologySpreadConstraints: [{ topologyKey, maxSkew: 1, whenUnsatisfiable, labelSelector }],
});
const apart = (topologyKey: string) => ({
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector }] } },
});

it.each([
  { rule: 'a required zone spread', spec: spread(ZONE), bound: 0 },
  { rule: 'zone anti-affinity', spec: apart(ZONE), bound: 0 },
  { rule: 'a preferred zone spread', spec: spread(ZONE, 'ScheduleAnyway'), bound: 2 },
  { rule: 'a required spread over nodes', spec: spread(HOST), bound: 2 },
  { rule: 'anti-affinity on a node', spec: apart(HOST), bound: 2 },
])('lets two launches in one zone, neither seeing the other, bind $bound pods with $rule', ({ spec, bound }) => {
  const tainted = ['a', 'b'];
  const cluster = clusterOf(
    ...tainted.map((name) => aNode({ name, labels: { [ZONE]: 'eastus-1' }, taints: [PLACING_TAINT] })),
    aNode({ name: 'elsewhere', labels: { [ZONE]: 'eastus-2' } }),
    aDeployment({ replicas: 2, labels, spec }),
  );

  const bindings = tainted.flatMap((node, index) =>
    bindingsFor([{ id: node, node, pods: [cluster.pods[index].uid], ready: false }], cluster),
  );

  expect(bindings).toHaveLength(bound);
});
