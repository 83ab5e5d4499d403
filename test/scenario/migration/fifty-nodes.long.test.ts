import { afterEach, expect, it } from '@jest/globals';
import { createWorld, type World } from '../../../emulator/world.js';
import { aDaemonSet, aDeployment, aNodeClass, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { HOUR, MINUTE, ofSizes, type Scene, SECOND, viewOf } from '../../support/scene.js';

const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
const ZONE = 'topology.kubernetes.io/zone';
const GPU = 'nvidia.com/gpu';
const SPOT = { key: 'kubernetes.azure.com/scalesetpriority', value: 'spot', effect: 'NoSchedule' };
const WORKFLOWS = '/api/clusters/demo/workflows';
const QUICK_AZURE = { bootMs: [3000, 5000], newPoolMs: 0, operationMs: 2000, clusterOperationMs: 20_000 } as const;
const SLOW_TIMERS = {
  JOINER_SCALE_SCHEDULE: '0 * * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '5 */10 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '2 * * * * *',
};

const webIn = (zone: string) => ({
  replicas: 10,
  maxUnavailable: 3,
  cpu: '1200m',
  nodeSelector: { work: 'steady', [ZONE]: zone },
});

/** Each pod takes a node to itself. */
const WORKLOADS = {
  web1: webIn('eastus-1'),
  web2: webIn('eastus-2'),
  web3: webIn('eastus-3'),
  batch: { replicas: 12, maxUnavailable: 6, cpu: '1200m', nodeSelector: { work: 'batch' }, tolerations: [SPOT] },
  model: { replicas: 2, maxUnavailable: 1, resources: { [GPU]: 1 }, tolerations: [{ key: GPU, operator: 'Exists' }] },
  db: { replicas: 6, maxUnavailable: 2, cpu: '1200m', nodeSelector: { work: 'steady' } },
};
const PODS = 50;

function nodePools() {
  const spec = { disruption: { budgets: [{ nodes: '50%' }] } };
  const bought = (type: string, size: string) => [
    { key: CAPACITY_TYPE, operator: 'In', values: [type] },
    ofSizes(size),
  ];
  const gpuOnly = [{ key: GPU, value: 'true', effect: 'NoSchedule' }];
  return [
    aNodePool({
      name: 'general',
      requirements: bought('on-demand', 'D2s_v5'),
      labels: { work: 'steady' },
      limits: { cpu: 200 },
      spec,
    }),
    aNodePool({ name: 'spot', requirements: bought('spot', 'D2s_v5'), labels: { work: 'batch' }, spec }),
    aNodePool({ name: 'gpu', requirements: bought('on-demand', 'NC4as_T4_v3'), taints: gpuOnly, spec }),
  ];
}

function withZonalDisks({ metadata, spec }) {
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '8Gi' } } };
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim }];
  const labelSelector = spec.selector;
  const spread = { topologyKey: ZONE, maxSkew: 1, minDomains: 3, whenUnsatisfiable: 'DoNotSchedule', labelSelector };
  spec.template.spec.topologySpreadConstraints = [spread];
  const statefulSpec = { ...spec, podManagementPolicy: 'Parallel', volumeClaimTemplates };
  return { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata, spec: statefulSpec };
}

let world: World;
afterEach(() => world.stop());

async function fiftyNapNodes(): Promise<Scene> {
  const clusters = [{ name: 'demo', nap: true, defaultNodePools: 'None', mode: 'observe', notReadyMs: 3000 }] as const;
  world = await createWorld({ clusters, behaviour: QUICK_AZURE, settings: SLOW_TIMERS });
  const scene = viewOf(world);
  const plugin = aDaemonSet({
    name: 'nvidia-device-plugin',
    nodeSelector: { 'kubernetes.azure.com/accelerator': 'nvidia' },
    tolerations: [{ operator: 'Exists' }],
  });
  scene.kubernetes.apply(aNodeClass(), ...nodePools(), plugin);
  for (const [name, { maxUnavailable, ...pod }] of Object.entries(WORKLOADS)) {
    const workload = aDeployment({ name, ...pod });
    scene.kubernetes.apply(name === 'db' ? withZonalDisks(workload) : workload);
    scene.kubernetes.apply(aPodDisruptionBudget({ name, maxUnavailable }));
  }
  await scene.untilRunning(PODS);
  await world.run(MINUTE);
  expect(scene.nodes()).toHaveLength(PODS);
  expect(new Set(hostsOf(scene, 'db').map((labels) => labels[ZONE])).size).toBe(3);
  return scene;
}

function hostsOf({ running, kubernetes }: Scene, app: string) {
  const pods = running().filter(({ metadata }) => metadata.labels.app === app);
  return pods.map(({ spec }) => kubernetes.get('Node', spec.nodeName).metadata.labels);
}

/** Collects every moment at which a budget was broken, or a VM went from under a pod. */
function watchForHarm(scene: Scene): string[] {
  const harm = [];
  scene.kubernetes.onChange(({ object, before }) => {
    const app = object.kind === 'Pod' && before?.status.phase === 'Running' && object.metadata.labels.app;
    if (!WORKLOADS[app]) return;
    const down = WORKLOADS[app].replicas - scene.running().filter((pod) => pod.metadata.labels.app === app).length;
    if (down > WORKLOADS[app].maxUnavailable) harm.push(`${down} pods of ${app} were down`);
  });
  scene.azure.beforeVmDeleted(({ name }) => {
    if (scene.pods().some(({ spec }) => spec.nodeName === name)) harm.push(`${name} was deleted with pods on it`);
  });
  return harm;
}

/** The host dies as it stores each new phase, before it hears that the write went through. */
function killAtEachPhase(): string[] {
  const phases = [];
  const swap = world.store.swap.bind(world.store);
  world.store.swap = async (key, text, etag) => {
    const written = await swap(key, text, etag);
    const [, phase] = /"state":\{"phase":"(\w+)"/.exec(text) ?? [];
    if (!written || !phase || phases.includes(phase)) return written;
    phases.push(phase);
    void world.restartHost();
    return new Promise(() => {});
  };
  return phases;
}

async function migrate(options: object) {
  const started = await world.http('POST', WORKFLOWS, { type: 'disable-nap', ...options });
  expect(started.body).toEqual(expect.objectContaining({ id: expect.any(String) }));
  const deadlineMs = world.clock.nowMs() + 2 * HOUR;
  for (;;) {
    await world.run(30 * SECOND);
    const { body } = await world.http('GET', `${WORKFLOWS}/${started.body.id}`);
    if (body.status !== 'running' || body.paused || world.clock.nowMs() > deadlineMs) return body;
  }
}

const TO_MANUAL = ['Limiting', 'AddingCapacity', 'Draining', 'Switching'];

it('takes 50 nodes of NAP to fixed pools, though the host dies in every phase', async () => {
  const scene = await fiftyNapNodes();
  const [harm, phases] = [watchForHarm(scene), killAtEachPhase()];

  expect(await migrate({})).toMatchObject({ status: 'succeeded' });

  expect(phases).toEqual(expect.arrayContaining(TO_MANUAL));
  expect([scene.azure.napEnabled, scene.nodes(), scene.running().length, harm]).toEqual([false, [], PODS, []]);
  expect(hostsOf(scene, 'batch').map((labels) => labels[SPOT.key])).toEqual(Array(12).fill('spot'));
  expect(scene.azure.machines().length).toBeLessThanOrEqual(1.1 * PODS);
});

it('hands 50 nodes of NAP over to Joiner, though the host dies in every phase', async () => {
  const scene = await fiftyNapNodes();
  const specs = () => scene.kubernetes.list('NodePool').map(({ spec }) => spec);
  const [before, harm, phases] = [specs(), watchForHarm(scene), killAtEachPhase()];

  expect(await migrate({ handOver: true })).toMatchObject({ status: 'succeeded' });

  expect(phases).toEqual(expect.arrayContaining([...TO_MANUAL, 'HandingOver', 'Retiring']));
  expect([scene.azure.napEnabled, scene.running().length, harm]).toEqual([false, PODS, []]);
  expect(specs()).toEqual(before);
  expect(scene.azure.pools().filter(({ mode }) => mode === 'User')).toEqual(scene.ownPools());
  expect((await world.http('GET', '/api/clusters/demo')).body).toMatchObject({ mode: 'active' });
});
