import { createWorld, type World } from '../../../emulator/world.js';
import { HOUR_MS, MINUTE_MS } from '../../../shared/model/time.js';
import { aDeployment, aNodeClass, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { type Figure, kilobytes, Meter } from './meter.js';

const SLOW_TIMERS = {
  JOINER_SCALE_SCHEDULE: '0 0 * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '0 10 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '0 20 * * * *',
  JOINER_IMAGE_SCHEDULE: '0 40 */6 * * *',
};
const SPOT_TAINT = { key: 'kubernetes.azure.com/scalesetpriority', operator: 'Exists' };
const SIZES = {
  key: 'node.kubernetes.io/instance-type',
  operator: 'In',
  values: ['Standard_D2s_v5', 'Standard_D4s_v5'],
};

/** What is steady may still be this much higher in the last week than in the first half. */
const STEADY_RATIO_MAX = 1.25;
/** These fill for longer than a month, up to what their code keeps. In kB. */
const FILLING = { history: 51 * 200 * 1.5, costs: 300, runs: 100, images: 100 };
/** Each of these must have happened, or the month shows nothing. */
const ROUTINE = {
  Launches: /\bLaunched /,
  'Empty nodes removed': /\bRemoved .*Empty/,
  'Spot evictions': /\bRemoved .*Evicted/,
  Expiries: /\bRemoved .*Expired/,
  'Nodes upgraded': /\bRemoved .*Drifted/,
  'Reports of the pending pod': /\bFailedScheduling /,
  'Reports of a blocked drain': /\bDrainBlocked /,
};

function objects() {
  const nodePool = (name: string, capacityType: string, template = {}) =>
    aNodePool({
      name,
      labels: { team: name },
      requirements: [SIZES, { key: 'karpenter.sh/capacity-type', operator: 'In', values: [capacityType] }],
      template,
      spec: { disruption: { consolidateAfter: '10m' } },
    });
  const deployment = (name: string, team: string, options = {}) =>
    aDeployment({ name, nodeSelector: { team }, tolerations: [SPOT_TAINT], ...options });
  return [
    aNodeClass(),
    nodePool('steady', 'on-demand', { expireAfter: '60h' }),
    nodePool('daytime', 'on-demand'),
    nodePool('spot', 'spot'),
    nodePool('guarded', 'on-demand'),
    deployment('web', 'steady', { replicas: 2 }),
    deployment('daytime', 'daytime', { replicas: 0, cpu: 3 }),
    deployment('batch', 'spot'),
    deployment('database', 'guarded'),
    deployment('too-big', 'steady', { cpu: 500 }),
  ];
}

async function liveADay(world: World, day: number): Promise<void> {
  const { kubernetes, azure } = world.cluster();
  const nodeOf = (app: string) =>
    kubernetes.list('Pod').find(({ metadata, spec }) => metadata.labels?.app === app && spec.nodeName).spec.nodeName;
  const scale = (replicas: number) => kubernetes.scale('daytime', replicas);
  if (day % 7 === 3) world.azure.releaseImage(`2026${String(2 + Math.floor(day / 7)).padStart(2, '0')}.01.0`);
  await world.run(8 * HOUR_MS);
  scale(2 + (day % 2));
  await world.run(3 * HOUR_MS + 18 * MINUTE_MS);
  const node = nodeOf('batch');
  azure.evict(node);
  const notBefore = new Date(world.clock.nowMs() + 30_000).toISOString();
  await world.publish({ eventType: 'Joiner.Spot.EvictionNoticed', data: { node, notBefore } });
  await world.run(2 * HOUR_MS + 57 * MINUTE_MS);
  kubernetes.apply(aPodDisruptionBudget({ name: 'database', maxUnavailable: 0 }));
  kubernetes.delete('Node', nodeOf('database'));
  await world.run(25 * MINUTE_MS);
  kubernetes.delete('PodDisruptionBudget', 'database');
  await world.run(3 * HOUR_MS + 20 * MINUTE_MS);
  scale(0);
  await world.run(6 * HOUR_MS);
}

/** In kB, unless a count. */
function staticCapacity(world: World, meter: Meter): Record<string, number> {
  const instances = world.host.instances();
  const histories = instances.map(({ history }) => kilobytes(JSON.stringify(history).length));
  const blobs: Record<string, number> = {};
  for (const [key, bytes] of meter.blobs) {
    const kind = /^clusters\/[^/]+\/([a-z]+)/.exec(key)?.[1] ?? 'shared';
    blobs[kind] = (blobs[kind] ?? 0) + bytes / 1000;
  }
  return {
    ...blobs,
    'count of blobs besides the history': [...meter.blobs.keys()].filter((key) => !key.includes('/history/')).length,
    'count of orchestrations': instances.length,
    'task hub': histories.reduce((sum, size) => sum + size, 0),
    'longest orchestration history': Math.max(...histories),
    'count of agent pools': world.cluster().azure.pools().length,
  };
}

/** A small cluster does the same work each day, so whatever is higher at the end than before is being hoarded. */
export async function* month({ days, seed }): AsyncGenerator<Figure> {
  const world = await createWorld({ seed, settings: SLOW_TIMERS });
  const meter = new Meter(world, ['demo']);
  world.cluster().kubernetes.apply(...objects());
  const stocks: Record<string, number>[] = [];
  for (let day = 1; day <= days; day++) {
    await liveADay(world, day);
    meter.weighHistories();
    stocks.push(staticCapacity(world, meter));
  }
  const routine = Object.entries(ROUTINE).map(([what, pattern]) => ({
    what,
    value: world.logs.filter(({ message }) => pattern.test(message)).length,
  }));
  yield* [
    ...routine,
    { what: 'Kinds of work that never happened', value: routine.filter(({ value }) => value === 0).length, max: 0 },
    ...Object.keys(stocks.at(-1)).map((name) => growthOf(name, stocks)),
    ...meter.requests('Month'),
    ...meter.payloads(),
    meter.failures(),
  ];
  await world.stop();
}

function growthOf(name: string, stocks: readonly Record<string, number>[]): Figure {
  const peak = (some: typeof stocks) => Number(Math.max(0, ...some.map((each) => each[name] ?? 0)).toFixed(1));
  const earlier = peak(stocks.slice(0, Math.ceil(stocks.length / 2)));
  return {
    what: `Last week's peak: ${name}${name.startsWith('count') ? '' : ', kB'}`,
    value: peak(stocks.slice(-7)),
    max: FILLING[name] ?? Number((earlier * STEADY_RATIO_MAX).toFixed(1)),
    note: `${earlier} in the first half`,
  };
}
