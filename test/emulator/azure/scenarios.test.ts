import fc from 'fast-check';
import { all, createRig, DEMO, MINUTE } from './rig.js';

const FAMILY = 'standardDSv5Family';
const errorOf = (pool) => JSON.stringify(pool.status?.provisioningError);

describe('a shortage', () => {
  it('keeps the VMs that came and the count that was asked for', async () => {
    const rig = createRig();
    rig.azure.limitCapacity({ size: 'Standard_D4s_v5', zone: 'eastus-1', machines: 2 });
    const pool = await rig.settled({ count: 5, availabilityZones: ['1'] });
    expect(pool).toMatchObject({ provisioningState: 'Failed', count: 5 });
    expect(errorOf(pool)).toContain('ZonalAllocationFailed');
    expect(rig.nodes()).toHaveLength(2);
    await expect(rig.deleteMachines(await rig.machines())).rejects.toMatchObject({ statusCode: 409 });

    await rig.change({ count: 2 });
    await rig.clock.advance(MINUTE);
    expect(await rig.get()).toMatchObject({ provisioningState: 'Succeeded', count: 2 });
    expect(rig.nodes()).toHaveLength(2);
  });

  it('spares other zones, and ends when lifted', async () => {
    const rig = createRig();
    const lift = rig.azure.limitCapacity({ zone: '1' });
    await rig.put({ availabilityZones: ['2'] }, {}, 'other');
    await rig.settled({ availabilityZones: ['1'] });
    expect([rig.nodes().length, rig.nodes('other').length]).toEqual([0, 1]);
    lift();
    await rig.change({});
    await rig.clock.advance(2 * MINUTE);
    expect(rig.nodes()).toHaveLength(1);
  });

  it('can list the machines that got no hardware', async () => {
    const rig = createRig();
    rig.azure.behaviour.listsUnallocatedMachines = true;
    rig.azure.limitCapacity({ machines: 1 });
    await rig.settled({ count: 3 });
    expect([(await rig.machines()).length, rig.nodes().length]).toEqual([3, 1]);
  });

  it('of quota is refused at once with what is left', async () => {
    const rig = createRig();
    rig.cluster.subscription.setQuota(FAMILY, { limit: 100, usedElsewhere: 48 });
    await expect(rig.put({ count: 16 })).rejects.toMatchObject({
      code: 'ErrCode_InsufficientVCPUQuota',
      message: expect.stringContaining(`requested 64, remaining 44 for family ${FAMILY}`),
    });
    expect((await rig.settled({ count: 11 })).provisioningState).toBe('Succeeded');
  });

  it.each([
    { name: FAMILY, limit: 16, priority: 'Regular', text: 'Family Cores quota' },
    { name: 'cores', limit: 16, priority: 'Regular', text: 'Total Regional Cores quota' },
    { name: 'lowPriorityCores', limit: 8, priority: 'Spot', text: 'LowPriorityCores' },
  ])('of $name can fail the operation instead', async ({ name, limit, priority, text }) => {
    const rig = createRig();
    rig.cluster.subscription.setQuota(name, { limit, enforced: 'async' });
    expect(errorOf(await rig.settled({ count: 4, scaleSetPriority: priority }))).toContain(text);
    expect(rig.nodes()).toHaveLength(2);
  });

  it('of addresses fails the operation', async () => {
    const rig = createRig();
    rig.cluster.fillSubnet(1);
    expect(errorOf(await rig.settled({ count: 2 }))).toContain('SubnetIsFull');
    expect(rig.nodes()).toHaveLength(1);
  });
});

it('denies by policy what the policy names', async () => {
  const rig = createRig();
  rig.cluster.denyByPolicy({ size: 'Standard_D4s_v5' });
  await expect(rig.put()).rejects.toMatchObject({ statusCode: 403, code: 'RequestDisallowedByPolicy' });
  expect((await rig.settled({ vmSize: 'Standard_D8s_v5' })).provisioningState).toBe('Succeeded');
});

it('holds the pool for a machine that never joins, and then fails', async () => {
  const rig = createRig();
  rig.cluster.neverJoin({ machines: 1 });
  expect((await rig.settled({ count: 2 })).provisioningState).toBe('Creating');
  expect([(await rig.machines()).length, rig.nodes().length]).toEqual([2, 1]);
  await rig.clock.advance(40 * MINUTE);
  expect(errorOf(await rig.get())).toContain('NodesNotReady');
});

it('ends a hanging operation only when it is aborted', async () => {
  const rig = createRig();
  rig.cluster.hangOperations();
  const { poller } = await rig.put();
  await rig.clock.advance(600 * MINUTE);
  const abort = rig.aks.agentPools.abortLatestOperation(...DEMO, 'work');
  await abort.submitted();
  expect((await rig.get()).provisioningState).toBe('Canceling');
  await rig.clock.advance(MINUTE);
  expect((await rig.get()).provisioningState).toBe('Canceled');
  await expect(poller.poll()).rejects.toThrow('Operation was canceled');
  const again = rig.aks.agentPools.abortLatestOperation(...DEMO, 'work');
  await expect(again.submitted()).rejects.toMatchObject({ statusCode: 409 });
});

it('lowers the count late, under the same ETag, after a VM vanishes', async () => {
  const rig = createRig();
  const { eTag } = await rig.settled({ count: 2 });
  rig.cluster.vanish((await rig.machines())[0]);
  expect([(await rig.get()).count, rig.nodes().length]).toEqual([2, 1]);
  await rig.clock.advance(MINUTE);
  expect(await rig.get()).toMatchObject({ count: 1, eTag });
});

it('keeps the count of a write that came after a VM vanished', async () => {
  const rig = createRig();
  await rig.settled({ count: 2 });
  rig.cluster.vanish((await rig.machines())[0]);
  rig.azure.limitCapacity();
  await rig.change({ count: 4 });
  await rig.clock.advance(2 * MINUTE);
  expect((await rig.get()).count).toBe(4);
});

it.each([
  ['conflict', 409],
  ['staleETag', 412],
  ['throttle', 429],
  ['serverError', expect.any(Number)],
])('applies nothing under the fault %s', async (fault, statusCode) => {
  const rig = createRig();
  const pool = await rig.settled();
  rig.azure.faults[fault] = 1;
  await expect(rig.put({ ...pool, count: 2 }, { ifMatch: pool.eTag })).rejects.toMatchObject({ statusCode });
  expect(rig.cluster.machines()).toHaveLength(1);
});

it('applies a write whose reply is lost', async () => {
  const rig = createRig();
  rig.azure.faults.lostReply = 1;
  await expect(rig.put({ count: 2 })).rejects.toMatchObject({ code: 'ECONNRESET' });
  expect(await rig.machines()).toHaveLength(2);
});

it('keeps nodes, machines and quota in step through any history, the same for the same seed', async () => {
  const step = fc.tuple(fc.constantFrom('scale', 'delete', 'vanish', 'abort'), fc.nat(6), fc.nat(3 * MINUTE));
  const play = async (seed: number, steps: [string, number, number][]) => {
    const rig = createRig({}, seed);
    await rig.settled({ count: 3 });
    rig.azure.faults.partialScaleUp = 0.3;
    for (const [action, amount, waitMs] of steps) {
      const names = await rig.machines();
      const refused = (error) => expect([400, 409]).toContain(error.statusCode);
      if (action === 'scale') await rig.change({ count: amount }).catch(refused);
      if (action === 'delete') await rig.deleteMachines(names.slice(0, amount)).catch(refused);
      if (action === 'abort')
        await rig.aks.agentPools
          .abortLatestOperation(...DEMO, 'work')
          .submitted()
          .catch(refused);
      if (action === 'vanish' && names[amount]) rig.cluster.vanish(names[amount]);
      await rig.clock.advance(waitMs);
    }
    await rig.clock.advance(5 * MINUTE);
    const machines = rig.cluster.machines();
    const running = machines.filter(({ state }) => state === 'running').map(({ name }) => name);
    expect(
      rig
        .nodes()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(running);
    expect((await rig.get()).count).toBeGreaterThanOrEqual(machines.length);
    const usage = await all(rig.compute.usage.list('eastus'));
    expect(usage.find(({ name }) => name.value === 'cores')?.currentValue).toBe(4 * (2 + machines.length));
    return rig.cluster.journal;
  };
  const property = fc.asyncProperty(fc.nat(), fc.array(step, { maxLength: 8 }), async (seed, steps) => {
    expect(await play(seed, steps)).toEqual(await play(seed, steps));
  });
  await fc.assert(property, { seed: 7, numRuns: 20 });
});
