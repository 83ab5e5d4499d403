import { MINUTE_MS } from '../../../shared/model/time.js';
import { aDeployment, aNodePool } from '../../support/objects.js';
import { isReady, slow } from '../../support/serving.js';
import { aTrial } from './bursts.js';
import type { Figure } from './meter.js';

const IMAGE = 'kubernetes.azure.com/node-image-version';
const RELEASE = '202701.05.0';
const PHASE_MINUTES_MAX = 360;
/** Longer than an empty agent pool is kept, unless it stands by. */
const TIDYING_MS = 40 * MINUTE_MS;
/** The services' sizes repeat these. */
const REPLICAS = [1, 2, 7, 10, 30, 50];

/** Two pods fill a node, and each takes half a minute to be Ready. None has a PodDisruptionBudget. */
function servicesFor(nodes: number) {
  const services = [];
  for (let left = 2 * nodes; left > 0; left -= services.at(-1).spec.replicas) {
    const replicas = Math.min(left, REPLICAS[services.length % REPLICAS.length]);
    services.push(aDeployment({ name: `service-${services.length}`, replicas, cpu: 0.8, annotations: slow(30) }));
  }
  return services;
}

/** Counts the times that a service fell below what its own rolling update would keep. */
function watchAvailability(kubernetes, services) {
  const floors = new Map(
    services.map(({ metadata, spec: { replicas } }) => [
      metadata.name,
      Math.max(1, replicas - Math.max(1, replicas >> 2)),
    ]),
  );
  const ready = new Map(services.map(({ metadata, spec }) => [metadata.name, spec.replicas]));
  let breaches = 0;
  const stop = kubernetes.onChange(({ before, after, object }) => {
    if (object.kind !== 'Pod') return;
    const change = Number(Boolean(after && isReady(after))) - Number(Boolean(before && isReady(before)));
    const { app } = object.metadata.labels;
    ready.set(app, ready.get(app) + change);
    if (change < 0 && ready.get(app) < floors.get(app)) breaches++;
  });
  return () => {
    stop();
    return breaches;
  };
}

/** A large cluster's whole life: up, onto a new image, and down to nothing. */
export async function* fleet({ nodes, seed }): AsyncGenerator<Figure> {
  const requirements = [
    { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['on-demand'] },
    { key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['Standard_D2s_v5'] },
  ];
  const trial = await aTrial(1, seed, [aNodePool({ requirements })]);
  const { world } = trial;
  const [{ kubernetes, azure }] = trial.clusters;
  const ownNodes = () => kubernetes.list('Node').filter(({ metadata }) => metadata.labels['karpenter.sh/nodepool']);
  const phase = (name: string, left: () => number) => trial.phase(name, left, undefined, PHASE_MINUTES_MAX);
  const services = servicesFor(nodes);
  const unready = () => 2 * nodes - kubernetes.list('Pod').filter(isReady).length;

  kubernetes.apply(...services);
  yield* await phase('Up', unready);
  await world.run(5 * MINUTE_MS);

  const breaches = watchAvailability(kubernetes, services);
  world.azure.releaseImage(RELEASE);
  await world.publish({ eventType: 'Joiner.NodeImage.Released', subject: 'cluster-0' });
  const outdated = () => ownNodes().filter(({ metadata }) => !metadata.labels[IMAGE].endsWith(RELEASE)).length;
  yield* await phase('Upgrade', () => outdated() + Math.abs(unready()));
  yield { what: 'Upgrade: times that a service fell below its floor', value: breaches(), max: 0 };
  yield { what: 'Upgrade: evictions', value: kubernetes.evictions().length, note: `of ${2 * nodes} pods` };

  for (const { metadata } of services) kubernetes.scale(metadata.name, 0);
  yield* await phase('Down', trial.machines);
  await world.run(TIDYING_MS);
  const { launches, moves, promises } = JSON.parse((await world.store.read('clusters/cluster-0/ledger.json')).text);
  const leftovers = {
    VMs: azure.machines(),
    Nodes: ownNodes(),
    pods: kubernetes.list('Pod'),
    'agent pools on the old image': azure
      .pools()
      .filter(({ tags, image }) => tags?.['joiner-installation'] && !image.endsWith(RELEASE)),
    'launches, moves and promises': [...launches, ...moves, ...promises],
    'running orchestrations': world.host.instances().filter(({ status }) => status === 'Running'),
  };
  for (const [what, left] of Object.entries(leftovers))
    yield { what: `Left over: ${what}`, value: left.length, max: 0 };
  yield* await trial.end();
}
