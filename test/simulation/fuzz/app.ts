import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { World } from '../../../emulator/world.js';
import { WORK_QUEUE } from '../../../shared/work.js';
import { mutated, mutatedJson, mutatedText } from './mutate.js';
import { target } from './target.js';

const CLUSTER = '/api/clusters/demo';
const TIME = '2026-03-01T08:00:00Z';
const UNPLANNED = /TypeError|RangeError|Cannot (read|convert)|is not (a function|iterable)|Invalid time|NaN/;

const WORKFLOWS = [
  { type: 'consolidate' },
  { type: 'upgrade', force: true, nodePools: ['default'], retryRejected: false },
  { type: 'upgrade-pools', pools: ['system'] },
  { type: 'disable-nap', marginPercent: 10, accept: ['DefaultNodePools'], handOver: true },
  { type: 'enable-nap', defaultNodePools: 'None', accept: ['Mode'] },
  { type: 'adopt-pool', pool: 'system' },
  { type: 'enable-hardening', acceptUnschedulable: true },
  { type: 'drain', node: 'aks-0' },
];

const post = (method: string, path: string, bodies: object[]) =>
  mutatedJson(...bodies).map((body) => ({ method, path: CLUSTER + path, body }));
const get = (prefix: string, text: string) =>
  mutatedText(text).map((typed) => ({ method: 'GET', path: CLUSTER + prefix + escaped(typed), body: '' }));
const escaped = (text: string) => encodeURIComponent(Buffer.from(text).toString());

const request = fc.oneof(
  {
    arbitrary: post(
      'POST',
      '/workflows',
      WORKFLOWS.map((body) => ({ ...body, dryRun: true })),
    ),
    weight: 8,
  },
  ...[
    post('PUT', '/mode', [{ mode: 'observe' }]),
    post('POST', '/nodes/aks-0/drain', [{ dryRun: true }]),
    get('/decisions?limit=', '50'),
    get('/decisions?cursor=', '1'),
    get('/report?from=', TIME),
    get('/report?to=', '2026-03-01'),
    get('/workflows/', 'demo-drain-1'),
    get('/pods/default/', 'web-0'),
  ].map((arbitrary) => ({ arbitrary, weight: 1 })),
);

function eventsOf(world: World) {
  const [{ resourceId }] = JSON.parse(world.settings.JOINER_CLUSTERS);
  const group = resourceId.split('/').slice(0, 5).join('/');
  const vm = `${group}/providers/Microsoft.Compute/virtualMachineScaleSets/aks-apps-1-vmss/virtualMachines/0`;
  const notification = (name: string, properties: object) => ({
    eventType: `Microsoft.ResourceNotifications.${name}`,
    subject: vm,
    data: { resourceInfo: { properties } },
  });
  const scheduled = { EventType: 'Preempt', EventStatus: 'Scheduled', NotBefore: TIME, Resources: [vm] };
  return [
    {
      eventType: 'Joiner.Spot.EvictionNoticed',
      subject: 'demo',
      eventTime: TIME,
      data: { node: 'a', notBefore: TIME },
    },
    { specversion: '1.0', id: '1', source: '/relay', type: 'Joiner.Node.Changed', subject: 'demo', time: TIME },
    {
      ...{ specversion: '1.0', id: '2', source: resourceId, data: { nodePoolName: 'system' } },
      type: 'Microsoft.ContainerService.NodePoolRollingStarted',
    },
    notification('HealthResources.ResourceAnnotated', {
      targetResourceId: vm,
      annotationName: 'VirtualMachinePreempted',
    }),
    notification('MaintenanceResources.ScheduledEventEmitted', scheduled),
  ];
}

/** What reaches the running app from outside, sent through the emulated host. */
export function appTargets(world: World) {
  let logsRead = 0;
  async function checkLogs(): Promise<void> {
    await world.run(100);
    const fresh = world.logs.slice(logsRead);
    logsRead = world.logs.length;
    for (const { message } of fresh) assert.doesNotMatch(message.replace(/"[^"]*"/g, ''), UNPLANNED);
  }

  const message = { formatVersion: 1, cluster: 'demo', type: 'housekeep', id: 'demo-1', tickAtMs: 1 };
  return [
    target('a request is answered, or refused with its cause', 100, request, async ({ method, path, body }) => {
      const reply = await world.http(method, path, body);
      assert.ok(reply.status < 500, JSON.stringify(reply.body));
      // Dry runs at one instant would use up the emulated subscription's reads.
      if (reply.status === 200) await world.run(1000);
      if (reply.status === 400)
        assert.match(reply.body.detail, /^(The body is not JSON|A report|[\w.]+): ?|cursor|days/);
    }),
    target('an event is used or set aside', 100, mutated(...eventsOf(world)), async (event) => {
      await world.publish(event).catch((error) => assert.match(error.message, /^The topic refused/));
      await checkLogs();
    }),
    target('a queue message is used or set aside', 50, mutated(message), async (body) => {
      await world.broker.sender(WORK_QUEUE).sendMessages({ body });
      await checkLogs();
    }),
  ];
}
