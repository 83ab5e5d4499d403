import { MINUTE_MS } from '../../../shared/model/time.js';
import { aDeployment, aNodePool } from '../../support/objects.js';
import { aTrial } from './bursts.js';
import { type Figure, spy } from './meter.js';

const CLUSTERS = 12;
const WATCHED_MINUTES = 10;
const MINUTES_A_MONTH = 30 * 24 * 60;
const SIZE = { key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['Standard_D4s_v5'] };

/** What twelve clusters of 10 nodes and 100 pods cost to watch while nothing changes, scaled to 30 days. */
export async function* quiet({ seed }): AsyncGenerator<Figure> {
  const { world, clusters } = await aTrial(CLUSTERS, seed, [aNodePool({ requirements: [SIZE] })]);
  for (const { kubernetes } of clusters) kubernetes.apply(aDeployment({ replicas: 100, cpu: 0.35 }));
  await world.run(20 * MINUTE_MS);

  const counts = { 'queue messages': 0, 'blob reads': 0, 'blob writes': 0 };
  spy(world.broker, 'enqueue', () => counts['queue messages']++);
  spy(world.store, 'read', () => counts['blob reads']++);
  spy(world.store, 'overwrite', () => counts['blob writes']++);
  const before = { cpu: process.cpuUsage(), logs: world.logs.length, workflows: world.host.instances().length };
  await world.run(WATCHED_MINUTES * MINUTE_MS);
  const { user, system } = process.cpuUsage(before.cpu);

  const pending = clusters.flatMap(({ kubernetes }) => kubernetes.pendingPods());
  yield { what: 'Pending pods', value: pending.length, max: 0 };
  yield { what: 'Workflows started', value: world.host.instances().length - before.workflows, max: 0 };
  for (const [what, count] of Object.entries({ ...counts, 'log lines': world.logs.length - before.logs }))
    yield { what: `A month's ${what}`, value: (count * MINUTES_A_MONTH) / WATCHED_MINUTES };
  const cpuMs = Math.round((user + system) / 1000 / counts['queue messages']);
  yield { what: "A tick's CPU with the emulators', ms", value: cpuMs, max: 1000 };
  await world.stop();
}
