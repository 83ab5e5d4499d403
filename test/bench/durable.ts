// Times the real Durable engine: each kind of hop, a wake-up event to Azure's request, and a spot notice to an eviction.
import { loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { quantile } from 'd3-array';
import * as df from 'durable-functions';
import hostJson from '../../host.json' with { type: 'json' };
import { startRealRig } from '../contract/durable/real-rig.js';
import { QUICK_NODES } from '../contract/durable/rig.js';
import { aDeployment, aNodeClass, aNodePool } from '../support/objects.js';

const { values } = parseArgs({ options: { times: { type: 'string', default: '15' }, only: { type: 'string' } } });
const TIMES = Number(values.times);
if (!Number.isInteger(TIMES) || TIMES < 1) throw new Error('--times takes a whole number above 0.');
/** Long enough for the queues' polling to back off fully. */
const IDLE_MS = 4000;
/** So that only the event can have started the work. */
const NEVER = '0 0 0 1 1 *';
const SETTINGS = {
  JOINER_SCALE_SCHEDULE: NEVER,
  JOINER_CONSOLIDATE_SCHEDULE: NEVER,
  JOINER_HOUSEKEEPING_SCHEDULE: NEVER,
};

const samples = new Map<string, number[]>();
let warm = false;
function record(name: string, durationMs: number): void {
  if (warm) samples.set(name, [...(samples.get(name) ?? []), durationMs]);
}

/** When each point of the probe was first reached. An orchestrator passes its points again on every replay. */
const reached = new Map<string, number>();
function reach(point: string): void {
  if (!reached.has(point)) reached.set(point, Date.now());
}

function registerProbe(): void {
  df.app.activity('mark', { handler: (point: string) => reach(point) });
  df.app.orchestration('hops', function* ({ df: durable }) {
    reach('started');
    yield durable.callActivity('mark', 'activity');
    reach('answered');
    yield durable.callSubOrchestrator('child', {}, `${durable.instanceId}.0`);
    reach('returned');
    const due = new Date(durable.currentUtcDateTime.getTime() + durable.getInput<{ sleepMs: number }>().sleepMs);
    reached.set('due', due.getTime());
    yield durable.createTimer(due);
    reach('fired');
  });
  // biome-ignore lint/correctness/useYield: An orchestrator must be a generator.
  df.app.orchestration('child', function* () {
    reach('child');
  });
}

const rig = await startRealRig({ settings: SETTINGS, clusters: [{ name: 'demo', ...QUICK_NODES }] }, registerProbe);
const { kubernetes, azure } = rig.world.cluster();
/** A random extra, so that the samples do not fall in step with the polling. */
const idle = () => rig.wait(IDLE_MS + Math.random() * 2000);

async function timeUntil(name: string, act: () => Promise<unknown>, look: () => unknown): Promise<void> {
  const startMs = Date.now();
  await Promise.all([act(), rig.until(look, 5).then(() => record(name, Date.now() - startMs))]);
}

async function hops(round: number): Promise<void> {
  await idle();
  reached.clear();
  reach('asked');
  await rig.client.startNew('hops', { instanceId: `hops-${round}`, input: { sleepMs: 1000 + Math.random() * 4000 } });
  await rig.until(() => reached.has('fired'), 100);
  for (const [name, from, to] of [
    ["Client's start to first episode", 'asked', 'started'],
    ['Episode to activity', 'started', 'activity'],
    ['Activity to episode', 'activity', 'answered'],
    ["Episode to child's first episode", 'answered', 'child'],
    ["Child's end to parent's episode", 'child', 'returned'],
    ["Timer's lateness", 'due', 'fired'],
  ])
    record(name, reached.get(to) - reached.get(from));
}

const running = () => kubernetes.list('Pod').filter(({ status }) => status?.phase === 'Running').length;
const oneOf = (key: string, value: string) => ({ key, operator: 'In', values: [value] });
const tolerations = [{ key: 'kubernetes.azure.com/scalesetpriority', operator: 'Exists' }];
kubernetes.apply(
  aNodeClass(),
  aNodePool({
    requirements: [
      oneOf('karpenter.sh/capacity-type', 'spot'),
      oneOf('node.kubernetes.io/instance-type', 'Standard_D2s_v5'),
    ],
  }),
);

/** One more pod, which needs a node of its own. */
async function wakeUp(round: number): Promise<void> {
  await idle();
  kubernetes.apply(aDeployment({ name: `web-${round}`, replicas: 1, cpu: 1.2, tolerations }));
  await rig.until(() => kubernetes.pendingPods().some(({ status }) => status?.conditions?.length > 0), 20);
  const wanted = () => azure.pools().reduce((total, { count }) => total + count, 0);
  const before = wanted();
  await timeUntil(
    'Wake-up event to agent pool PUT',
    () => rig.publish('demo', 'Joiner.Scale.Requested'),
    () => wanted() > before,
  );
  await rig.until(() => running() === round + 1);
  // A workflow that is still running could find the next round's pod by itself.
  const { Pending, Running } = df.OrchestrationRuntimeStatus;
  await rig.until(async () => (await rig.client.getStatusBy({ runtimeStatus: [Pending, Running] })).length === 0);
}

async function spotNotice(round: number): Promise<void> {
  await idle();
  const { nodeName } = kubernetes.list('Pod').find(({ metadata }) => metadata.labels?.app === `web-${round}`).spec;
  const before = kubernetes.evictions().length;
  await timeUntil(
    'Spot notice to first eviction',
    () => rig.publish('demo', 'Joiner.Spot.EvictionNoticed', { node: nodeName }),
    () => kubernetes.evictions().length > before,
  );
}

try {
  const parts = { hops: [hops], nodes: [wakeUp, spotNotice] };
  const chosen = values.only ? parts[values.only] : Object.values(parts).flat();
  if (!chosen) throw new Error('--only takes hops or nodes.');
  for (const measure of chosen) {
    // The first round loads code and the catalog, and is not counted.
    for (let round = 0; round <= TIMES; round++) {
      warm = round > 0;
      await measure(round);
    }
  }
  const { maxQueuePollingInterval } = hostJson.extensions.durableTask.storageProvider;
  console.log(`${TIMES} samples, polling at most every ${maxQueuePollingInterval}, load ${loadavg()[1].toFixed(1)}\n`);
  console.log('| ms | Least | Median | 90% | Most |\n|---|---|---|---|---|');
  for (const [name, all] of samples)
    console.log(`| ${name} | ${[0, 0.5, 0.9, 1].map((share) => Math.round(quantile(all, share))).join(' | ')} |`);
} finally {
  await rig.stop();
}
// The built app's own connections have no off switch.
process.exit(0);
