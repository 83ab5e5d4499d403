import { describe, expect, it } from '@jest/globals';
import { availabilityEvent, maintenanceEvent, preemptedEvent } from '../../../emulator/azure/events.js';
import { conditionOf, isReady } from '../../../emulator/kubernetes/state/objects.js';
import { aDeployment, aWorld, MERGE } from '../kubernetes/support.js';
import { createRig, MINUTE } from './rig.js';

const SPOT = { scaleSetPriority: 'Spot' } as const;
const SPOT_LABEL = 'kubernetes.azure.com/scalesetpriority';

/** Pool `work` of two VMs, in zones 1 and 2, whose kubelets talk to the built-in Kubernetes. */
async function aPool(properties = {}) {
  const kubernetes = aWorld();
  const rig = createRig({}, 1, { clock: kubernetes.clock, kubelets: kubernetes.cluster.kubelets });
  rig.cluster.addPool('work', { count: 2, availabilityZones: ['1', '2'], ...properties });
  const [vm, other] = rig.cluster.machines().map(({ name }) => name);
  const node = (name = vm) => kubernetes.cluster.get('Node', name);
  const taints = () => (node().spec.taints ?? []).map(({ key }) => key);
  const spotCores = () => rig.azure.subscription().usage()[1].currentValue;
  await kubernetes.seconds(1);
  return { ...rig, kubernetes, seconds: kubernetes.seconds, vm, other, node, taints, spotCores };
}

describe('a spot eviction', () => {
  it('is announced on the Node, and deletes the VM at the deadline', async () => {
    const { cluster, vm, other, node, seconds, machines, get, spotCores } = await aPool(SPOT);
    cluster.evict(vm);
    const message = expect.stringMatching(/^Preempt Scheduled: Mon, 05 Jan 2026 00:00:31 GMT\. .* EventId: [\w-]{36}$/);
    expect(node().status.conditions.slice(-2)).toMatchObject([
      { type: 'VMEventScheduled', status: 'True', reason: 'VMEventScheduled', message },
      { type: 'PreemptionScheduled', status: 'True', reason: 'SpotEvictionIncoming', message },
    ]);
    await seconds(29);
    expect(await machines()).toEqual([vm, other]);
    await seconds(1);
    expect(await machines()).toEqual([other]);
    await seconds(60);
    expect([node(), (await get()).count, spotCores()]).toEqual([undefined, 1, 4]);
  });

  it('can be called off', async () => {
    const { cluster, vm, node, seconds } = await aPool(SPOT);
    cluster.evict(vm)();
    await seconds(120);
    expect(isReady(node())).toBe(true);
    expect(conditionOf(node(), 'VMEventScheduled')).toMatchObject({ status: 'False', reason: 'NoVMEventScheduled' });
  });

  it('leaves a deallocated VM its Node and its quota until it is deleted', async () => {
    const pool = await aPool({ ...SPOT, scaleSetEvictionPolicy: 'Deallocate' });
    const { cluster, vm, node, seconds, spotCores } = pool;
    cluster.evict(vm, { noticeMs: 0 });
    await seconds(600);
    expect(conditionOf(node(), 'PreemptionScheduled')).toBeUndefined();
    expect([isReady(node()), (await pool.get()).count, spotCores()]).toEqual([false, 2, 8]);
    expect(pool.taints()).toContain('node.cloudprovider.kubernetes.io/shutdown');
    await pool.deleteMachines([vm]);
    await seconds(60);
    expect([node(), (await pool.get()).count, spotCores()]).toEqual([undefined, 1, 4]);
  });

  it('cannot befall an on-demand VM', async () => {
    const { cluster, vm } = await aPool();
    expect(() => cluster.evict(vm)).toThrow('is not a spot VM');
  });
});

it.each([
  ['Freeze', true, true],
  ['Reboot', false, true],
  ['Redeploy', false, true],
  ['Terminate', undefined, undefined],
])('a scheduled %s leaves the Node Ready: %s, and later: %s', async (type, during, after) => {
  const { cluster, vm, node, seconds } = await aPool();
  cluster.scheduleEvent(vm, type, 5 * MINUTE);
  await seconds(299);
  expect(conditionOf(node(), 'VMEventScheduled').message).toMatch(`${type} Scheduled: `);
  await seconds(61);
  expect(node() && isReady(node())).toBe(during);
  await seconds(240);
  expect(node() && isReady(node()) && conditionOf(node(), 'VMEventScheduled').status === 'False').toBe(after);
});

describe('a sick node', () => {
  it('confirms nothing while it is silent, and catches up when it heals', async () => {
    const { cluster, kubernetes, vm, node, seconds, machines } = await aPool({ count: 1 });
    kubernetes.cluster.apply(aDeployment('web', 2));
    await seconds(10);
    const [leaving, staying] = kubernetes.running().map(({ metadata }) => metadata.name);
    const heal = cluster.sicken(vm);
    kubernetes.cluster.delete('Pod', leaving);
    await seconds(120);
    expect(conditionOf(node(), 'Ready').status).toBe('Unknown');
    expect(await machines()).toEqual([vm]);
    expect(kubernetes.cluster.podsOn(vm).map(isReady).slice(0, 2)).toEqual([false, false]);
    expect(kubernetes.cluster.get('Pod', leaving)).toBeDefined();
    heal();
    await seconds(30);
    expect(kubernetes.cluster.get('Pod', leaving)).toBeUndefined();
    expect(isReady(kubernetes.cluster.get('Pod', staying))).toBe(true);
  });

  it.each([
    ['KernelDeadlock', 'True', 'False'],
    ['kubernetes.azure.com/NodeHealthy', 'False', 'True'],
  ])('shows %s as %s, and %s once healed', async (type, sick, healed) => {
    const { cluster, vm, node } = await aPool();
    const heal = cluster.sicken(vm, type);
    expect([isReady(node()), conditionOf(node(), type).status]).toEqual([true, sick]);
    heal();
    expect(conditionOf(node(), type).status).toBe(healed);
  });
});

it('a lost zone silences its nodes and allocates nothing until it is back', async () => {
  const { cluster, other, node, seconds, put, get } = await aPool();
  const restore = cluster.loseZone('2');
  await put({ availabilityZones: ['2'] }, {}, 'late');
  await seconds(60);
  expect([isReady(node()), isReady(node(other))]).toEqual([true, false]);
  expect(JSON.stringify((await get('late')).status)).toContain('ZonalAllocationFailed');
  restore();
  expect(isReady(node(other))).toBe(true);
});

it('a kubelet that was silent too briefly to be missed ends the pods that were deleted meanwhile', async () => {
  const { cluster, kubernetes, vm, seconds } = await aPool();
  kubernetes.cluster.apply(aDeployment('web', 2));
  await seconds(10);
  expect(kubernetes.cluster.podsOn(vm)).toHaveLength(1);
  const restore = cluster.loseZone('1');
  kubernetes.cluster.scale('web', 0);
  await seconds(20);
  restore();
  await seconds(10);
  expect(kubernetes.cluster.list('Pod')).toEqual([]);
});

it("a pool's new labels and taints reach its Nodes late, replace the old ones whole, and are then guarded", async () => {
  const { change, kubernetes, vm, node, taints, seconds } = await aPool({ ...SPOT, nodeTaints: ['old=1:NoSchedule'] });
  const label = (labels) => kubernetes.call('PATCH', `/api/v1/nodes/${vm}`, { metadata: { labels } }, MERGE);
  await label({ mine: 'kept' });
  await change({ nodeLabels: { team: 'a' }, nodeTaints: ['new=1:NoSchedule'] });
  expect(node().metadata.labels.team).toBeUndefined();
  await seconds(30);
  expect(node().metadata.labels).toMatchObject({ team: 'a', mine: 'kept' });
  expect(node().metadata.labels[SPOT_LABEL]).toBeUndefined();
  expect(taints()).toEqual(['new', SPOT_LABEL]);
  expect((await label({ team: 'b' })).status).toBe(400);
});

describe('spot allocation', () => {
  it.each([
    [0.00001, 'SpotPriceGreaterThanProvidedMaxPrice'],
    [5, 'Succeeded'],
  ])('at a maximum price of %d ends in %s', async (spotMaxPrice, outcome) => {
    expect(JSON.stringify(await createRig().settled({ ...SPOT, spotMaxPrice }))).toContain(outcome);
  });

  it('fails, in the operation or the request, for a subscription without spot', async () => {
    const { azure, settled, put } = createRig();
    const code = 'AzureSpotFeatureNotEnabledForSubscription';
    azure.subscription().refuseSpot();
    expect(JSON.stringify((await settled(SPOT)).status)).toContain(code);
    azure.subscription().refuseSpot('sync');
    await expect(put(SPOT, {}, 'second')).rejects.toThrow('cannot use Azure Spot');
    await expect(put({}, {}, 'regular')).resolves.toBeDefined();
  });
});

describe("Azure's events", () => {
  const scaleSet = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/aks-a-1-vmss';
  const machine = { resourceId: `${scaleSet}/virtualMachines/10` };
  const propertiesOf = (event) => event.data.resourceInfo.properties;

  it('name a VM under notice as Compute does, and keep the EventId as its status moves', () => {
    const scheduled = maintenanceEvent(machine, 'Preempt', 30_000, { nowMs: 0 });
    const started = maintenanceEvent(machine, 'Preempt', 30_000, { nowMs: 30_000, status: 'Started' });
    expect(scheduled).toMatchObject({ topic: '/subscriptions/s', eventTime: '1970-01-01T00:00:00.0000000Z' });
    expect(propertiesOf(scheduled)).toMatchObject({
      Resources: ['aks-a-1-vmss_10'],
      NotBefore: 'Thu, 01 Jan 1970 00:00:30 GMT',
    });
    expect(propertiesOf(started)).toMatchObject({ NotBefore: '', EventId: propertiesOf(scheduled).EventId });
    expect(started.id).not.toBe(scheduled.id);
  });

  it('give the whole id of a VM whose health changed', () => {
    const targetResourceId = machine.resourceId;
    expect([preemptedEvent(machine, 0), availabilityEvent(machine, 'Degraded', 0)].map(propertiesOf)).toMatchObject([
      { targetResourceId, annotationName: 'VirtualMachinePreempted' },
      { targetResourceId, availabilityState: 'Degraded' },
    ]);
  });
});
