import { readReport } from '../../../shared/reporting/io/savings.js';
import { costsSchema } from '../../../shared/state/costs.js';
import { readDecisions } from '../../../shared/state/io/history.js';
import { DecisionLog } from '../../../shared/storage/decision-log.js';
import { ClusterDocument } from '../../../shared/storage/document.js';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE } from '../../support/scene.js';

const TIMERS = {
  JOINER_SCALE_SCHEDULE: '0,30 * * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '10 * * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '20 * * * * *',
};

async function aMeasuredScene(options = {}) {
  const measured = {};
  const scene = await aScene({
    ...options,
    settings: TIMERS,
    behaviour: { bootMs: [20_000, 30_000], newPoolMs: 0 },
    metrics: {
      record(name, value) {
        measured[name] = value + (name.endsWith('_total') ? (measured[name] ?? 0) : 0);
      },
    },
  });
  const ports = { store: scene.world.store, clock: scene.world.clock, random: () => 0 };
  const access = {
    ports,
    nowMs: () => ports.clock.nowMs(),
    history: new DecisionLog(ports, 'demo'),
    costs: new ClusterDocument(ports, 'demo', 'costs', costsSchema),
  };
  return {
    ...scene,
    measured,
    decisions: async () => (await readDecisions(access, { limit: 100 })).decisions,
    report: () => readReport(access, 0, ports.clock.nowMs()),
  };
}

it("tells a node's life in its annotation, the history, the report and the metrics", async () => {
  const { kubernetes, world, nodes, untilRunning, decisions, report, measured } = await aMeasuredScene();
  kubernetes.apply(aDeployment({ replicas: 1 }));
  await untilRunning(1);
  expect(nodes()[0].metadata.annotations['joiner/bought']).toMatch(/for 1 pod \(default\/web-.*\): Standard_.* at \$/);
  await world.run(MINUTE);
  const price = measured.joiner_hourly_cost_dollars;

  kubernetes.apply(aDeployment({ replicas: 0 }));
  await world.runUntil(() => measured.karpenter_nodes_terminated_total, 10 * MINUTE);
  await world.run(2 * MINUTE);

  const life = (await decisions()).reverse();
  expect(life.map(({ reason }) => reason)).toEqual(['Launching', 'Nominated', 'Launched', 'Disrupting', 'Removed']);
  expect(life[2].workflow).toBe(life[0].workflow);
  expect(life[0].workflow).toMatch(/^demo-provision-\w+$/);
  const { cost, saved, wouldHaveSaved } = await report();
  expect(cost).toBeGreaterThan(price / 60);
  expect(saved).toBeGreaterThan(price / 120);
  expect(saved).toBeLessThan(price / 20);
  expect(wouldHaveSaved).toBe(0);
  expect(measured).toMatchObject({
    karpenter_nodes_created_total: 1,
    karpenter_nodes_terminated_total: 1,
    joiner_breaker_tripped: 0,
    joiner_unplanned_stand_down: 0,
  });
});

it("reports in observe what a repack of another's nodes would save, and raises no alarm", async () => {
  const { kubernetes, azure, world, report, measured } = await aMeasuredScene({
    clusters: [{ name: 'demo', mode: 'observe' }],
  });
  azure.addPool('theirs', { count: 2, vmSize: 'Standard_D8s_v5', enableAutoScaling: true, minCount: 1, maxCount: 3 });
  kubernetes.apply(aDeployment({ replicas: 1 }));
  await world.run(7 * MINUTE);

  const { cost, saved, wouldHaveSaved, series } = await report();
  expect(series.at(-1).nodes).toBe(2);
  expect(wouldHaveSaved).toBeGreaterThan(cost * 0.8);
  expect(wouldHaveSaved).toBeLessThan(cost);
  expect([saved, measured.joiner_unplanned_stand_down]).toEqual([0, 0]);
});

it('measures a stand-down that nobody planned, and the pods that wait through it', async () => {
  const { kubernetes, azure, world, measured } = await aMeasuredScene();
  azure.addPool('theirs', { count: 0, tags: { 'joiner-installation': 'staging' } });
  kubernetes.apply(aDeployment({ replicas: 2 }));
  await world.run(2 * MINUTE);
  expect(measured).toMatchObject({ joiner_unplanned_stand_down: 1, joiner_pods_pending_count: 2 });
  expect(measured.joiner_pods_pending_longest_seconds).toBeGreaterThanOrEqual(90);
});

it.each([
  ['enable-nap', 0],
  ['drain', 1],
])('beside a paused %s, measures an unplanned stand-down as %d', async (type, level) => {
  const { azure, world, measured } = await aMeasuredScene();
  const nowMs = world.clock.nowMs();
  const run = { id: `demo-${type}-1`, type, options: {}, intent: 'pause', requestedAtMs: nowMs, aliveAtMs: nowMs };
  await world.store.overwrite('clusters/demo/runs.json', JSON.stringify({ formatVersion: 1, runs: [run] }));
  azure.addPool('theirs', { count: 0, tags: { 'joiner-installation': 'staging' } });
  await world.run(2 * MINUTE);
  expect(measured.joiner_unplanned_stand_down).toBe(level);
});

it('counts a workflow that fails once', async () => {
  const { world, measured } = await aMeasuredScene();
  await world.store.overwrite('clusters/demo/ledger.json', '{"formatVersion":2}');
  await world.http('POST', '/api/clusters/demo/workflows', { type: 'consolidate' });
  await world.run(4 * MINUTE);
  expect(measured.joiner_workflows_failed_total).toBe(1);
});
