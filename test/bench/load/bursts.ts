import { createWorld } from '../../../emulator/world.js';
import { POOLS_PER_CLUSTER_MAX } from '../../../shared/model/agent-pool.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { SLOTS_KEPT_FOR_REPLACEMENTS } from '../../../shared/provider/agent-pools/pool-choice.js';
import { microservices } from '../../support/microservices.js';
import { aDeployment, aNodeClass, aNodePool } from '../../support/objects.js';
import { type Figure, Meter } from './meter.js';

const ZONE = 'topology.kubernetes.io/zone';
const SPOT_TAINT = { key: 'kubernetes.azure.com/scalesetpriority', operator: 'Exists' };
const LOOK_MS = 5 * SECOND_MS;
const PHASE_MINUTES_MAX = 60;
const TENANTS_LEAVING = 20;

const among = (key: string, ...values: string[]) => ({ key, operator: 'In', values });

/** Each has a NodePool of its own. */
const TEAMS = [
  { name: 'web', capacityType: 'on-demand', vCpus: ['4', '8', '16'] },
  { name: 'batch', capacityType: 'spot', vCpus: ['4', '8', '16'] },
  { name: 'data', capacityType: 'on-demand', vCpus: ['8', '16', '32'] },
];

const NODE_POOLS = TEAMS.map(({ name, capacityType, vCpus }) =>
  aNodePool({
    name,
    labels: { team: name },
    requirements: [among('karpenter.sh/capacity-type', capacityType), among('karpenter.azure.com/sku-cpu', ...vCpus)],
  }),
);

/** Every second service is bound to a zone. */
function deploymentsOf(pods: number, seed: number) {
  return microservices(pods, seed).map((service, index) => {
    const zone = index % 2 === 0 ? { [ZONE]: `eastus-${1 + (Math.floor(index / 6) % 3)}` } : {};
    const nodeSelector = { team: TEAMS[index % TEAMS.length].name, ...zone };
    return aDeployment({ ...service, nodeSelector, tolerations: [SPOT_TAINT] });
  });
}

/** Clusters of one subscription, with the default timers, but for an early look at images. */
export async function aTrial(count: number, seed: number, nodePools: readonly object[]) {
  const names = Array.from({ length: count }, (_, index) => `cluster-${index}`);
  const world = await createWorld({
    seed,
    settings: { JOINER_IMAGE_SCHEDULE: '40 3 * * * *' },
    clusters: names.map((name) => ({ name })),
  });
  const clusters = names.map((name) => world.cluster(name));
  const meter = new Meter(world, names);
  for (const { kubernetes } of clusters) kubernetes.apply(aNodeClass(), ...nodePools);
  const total = (of: (cluster: (typeof clusters)[number]) => number) =>
    clusters.reduce((sum, each) => sum + of(each), 0);

  /** Runs until nothing is `left`. */
  async function phase(
    name: string,
    left: () => number,
    poolsMax = POOLS_PER_CLUSTER_MAX,
    minutesMax = PHASE_MINUTES_MAX,
  ): Promise<Figure[]> {
    const startMs = world.clock.nowMs();
    const minutes = () => (world.clock.nowMs() - startMs) / MINUTE_MS;
    let pools = 0;
    do {
      await world.run(LOOK_MS);
      pools = Math.max(pools, ...clusters.map(({ azure }) => azure.agentPools.byName.size));
    } while (left() > 0 && minutes() <= minutesMax);
    const nodes = total(({ azure }) => azure.machines().length);
    return [
      {
        what: `${name}: minutes`,
        value: Number(minutes().toFixed(1)),
        max: minutesMax,
        note: `then ${nodes} nodes`,
      },
      { what: `${name}: most agent pools in a cluster`, value: pools, max: poolsMax },
      ...meter.requests(name),
    ];
  }

  return {
    world,
    clusters,
    meter,
    phase,
    pending: () => total(({ kubernetes }) => kubernetes.pendingPods().length),
    machines: () => total(({ azure }) => azure.machines().length),
    async end(): Promise<Figure[]> {
      const figures = [...meter.payloads(), meter.failures()];
      await world.stop();
      return figures;
    },
  };
}

type Trial = Awaited<ReturnType<typeof aTrial>>;

const PROVISIONED_POOLS_MAX = POOLS_PER_CLUSTER_MAX - SLOTS_KEPT_FOR_REPLACEMENTS;

async function* upAndDown(trial: Trial, pods: number, seed: number): AsyncGenerator<Figure> {
  const workloads = trial.clusters.map(({ kubernetes }, index) => ({
    kubernetes,
    deployments: deploymentsOf(pods, seed + index),
  }));
  for (const { kubernetes, deployments } of workloads) kubernetes.apply(...deployments);
  yield* await trial.phase('Up', trial.pending, PROVISIONED_POOLS_MAX);
  for (const { kubernetes, deployments } of workloads) {
    for (const { metadata } of deployments) kubernetes.scale(metadata.name, 0);
  }
  yield* await trial.phase('Down', trial.machines);
  yield* await trial.end();
}

export async function* burst({ pods, seed }): AsyncGenerator<Figure> {
  yield* upAndDown(await aTrial(1, seed, NODE_POOLS), pods, seed);
}

/** The idle time takes in the cold start and the hourly look at images. */
export async function* subscription({ clusters, clusterPods, seed }): AsyncGenerator<Figure> {
  const trial = await aTrial(clusters, seed, NODE_POOLS);
  await trial.world.run(5 * MINUTE_MS);
  yield* trial.meter.requests('Idle for 5 minutes');
  yield* upAndDown(trial, clusterPods, seed);
}

/** Each tenant needs an agent pool of its own. When some leave, those who were turned away must get their slots. */
export async function* kinds({ kinds: wanted, seed }): AsyncGenerator<Figure> {
  const nodePool = aNodePool({
    requirements: [{ key: 'tenant', operator: 'Exists' }, among('node.kubernetes.io/instance-type', 'Standard_D2s_v5')],
    spec: { disruption: { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] } },
  });
  const trial = await aTrial(1, seed, [nodePool]);
  const [{ kubernetes }] = trial.clusters;
  const tenants = Array.from({ length: wanted }, (_, index) => `tenant-${index}`);
  kubernetes.apply(...tenants.map((name) => aDeployment({ name, nodeSelector: { tenant: name } })));
  // The System pool has one slot.
  const turnedAway = Math.max(0, wanted - (PROVISIONED_POOLS_MAX - 1));
  yield* await trial.phase('Slots filled', () => trial.pending() - turnedAway, PROVISIONED_POOLS_MAX);

  const served = kubernetes.list('Pod').filter(({ spec }) => spec.nodeName);
  const leaving = served.slice(0, Math.min(TENANTS_LEAVING, turnedAway));
  for (const { spec } of leaving) kubernetes.scale(spec.nodeSelector.tenant, 0);
  const waiting = () => trial.pending() - (turnedAway - leaving.length);
  yield* await trial.phase(`${leaving.length} slots passed on`, waiting, PROVISIONED_POOLS_MAX);
  yield* await trial.end();
}
