import type { AgentPool } from '@azure/arm-containerservice';
import { all, createRig, DEMO, MINUTE } from './rig.js';

const SPOT_TAINT = 'kubernetes.azure.com/scalesetpriority=spot:NoSchedule';
const busy = { statusCode: 409, code: 'OperationNotAllowed' };

describe('creating a pool', () => {
  it('boots its VMs after a delay and ends the operation that the SDK polls', async () => {
    const rig = createRig();
    const { poller } = await rig.put({ count: 3 }, { ifNoneMatch: '*' });
    await rig.clock.advance(MINUTE);
    expect((await poller.poll()).status).toBe('running');
    expect(await rig.get()).toMatchObject({ provisioningState: 'Creating', count: 3 });
    expect(rig.nodes()).toEqual([]);

    await rig.clock.advance(2 * MINUTE);
    expect((await poller.poll()).result).toMatchObject({ provisioningState: 'Succeeded', maxPods: 250 });
    expect(
      rig
        .nodes()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(await rig.machines());
    expect(rig.nodes()[0].name).toMatch(/^aks-work-\d{8}-vmss[0-9a-z]{6}$/);
  });

  it('gives nodes the labels and taints of the pool and of AKS', async () => {
    const rig = createRig({ network: 'cilium' });
    const pool = await rig.settled({
      scaleSetPriority: 'Spot',
      availabilityZones: ['2'],
      nodeLabels: { 'karpenter.sh/nodepool': 'default' },
      nodeTaints: ['team=a:NoExecute'],
    });
    expect(pool.nodeTaints).toEqual(['team=a:NoExecute', SPOT_TAINT]);
    expect(rig.nodes()[0].taints).toEqual([
      { key: 'team', value: 'a', effect: 'NoExecute' },
      { key: 'kubernetes.azure.com/scalesetpriority', value: 'spot', effect: 'NoSchedule' },
    ]);
    expect(rig.nodes()[0].labels).toMatchObject({
      'karpenter.sh/nodepool': 'default',
      'topology.kubernetes.io/zone': 'eastus-2',
      'kubernetes.azure.com/scalesetpriority': 'spot',
      'kubernetes.azure.com/ebpf-dataplane': 'cilium',
    });
  });

  it.each([
    { maxPods: 250, hardened: false, cpu: '3860m', reservedMiB: 4196 },
    { maxPods: 30, hardened: false, cpu: '3860m', reservedMiB: 750 },
    { maxPods: 250, hardened: true, cpu: '3760m', reservedMiB: 4771 },
    { maxPods: 30, hardened: true, cpu: '3760m', reservedMiB: 2052 },
  ])('withholds $reservedMiB MiB of 16 GiB at $maxPods pods', async ({ maxPods, hardened, cpu, reservedMiB }) => {
    const rig = createRig({ hardened });
    rig.azure.behaviour.memoryLoss = 0.125;
    await rig.settled({ maxPods });
    expect(rig.nodes()[0].allocatable).toMatchObject({ cpu, memory: `${(14_336 - reservedMiB) * 1024}Ki` });
  });

  it('leaves what a regular pool does not need out of the reply', async () => {
    const pool = await createRig().settled({ scaleSetPriority: 'Regular', spotMaxPrice: -1, nodeTaints: [] });
    expect([pool.scaleSetPriority, pool.spotMaxPrice, pool.nodeTaints]).toEqual([undefined, undefined, undefined]);
  });

  it.each<[AgentPool, string]>([
    [{ vmSize: 'Standard_Nothing' }, 'VMSizeNotSupported'],
    [{ mode: 'user' }, 'InvalidParameter'],
    [{ count: 1001 }, 'InvalidParameter'],
    [{ maxPods: 251 }, 'InvalidParameter'],
    [{ maxPods: 10 }, 'InsufficientAgentPoolMaxPodsPerAgentPool'],
    [{ availabilityZones: ['eastus-1'] }, 'AvailabilityZoneNotSupported'],
    [{ osDiskType: 'Ephemeral', osDiskSizeGB: 128 }, 'VMCannotFitEphemeralOSDisk'],
    [{ nodeLabels: { 'kubernetes.azure.com/mode': 'user' } }, 'BadRequest'],
    [{ nodeLabels: { 'kubernetes.azure.com/scalesetpriority': 'spot' } }, 'BadRequest'],
    [{ nodeLabels: { 'topology.kubernetes.io/zone': 'eastus-1' } }, 'BadRequest'],
    [{ nodeLabels: { 'node.kubernetes.io/instance-type': 'x' } }, 'BadRequest'],
    [{ nodeLabels: { agentpool: 'x' } }, 'BadRequest'],
    [{ nodeLabels: { team: 'a b' } }, 'BadRequest'],
    [{ nodeTaints: ['team=a'] }, 'InvalidParameter'],
    [{ nodeTaints: [SPOT_TAINT] }, 'InvalidParameter'],
    [{ tags: { 'joiner/owner': 'x' } }, 'InvalidTagNameCharacters'],
    [{ scaleSetPriority: 'Spot', upgradeSettings: { maxSurge: '1' } }, 'InvalidParameter'],
    [{ scaleSetPriority: 'Spot', spotMaxPrice: 0.123456 }, 'InvalidParameter'],
    [{ scaleSetPriority: 'Spot', mode: 'System' }, 'InvalidParameter'],
    [{ mode: 'System', count: 0 }, 'InvalidParameter'],
    [{ mode: 'System', nodeTaints: ['team=a:NoSchedule'] }, 'SystemPoolHasRestrictedTaint'],
    [{ orchestratorVersion: '1.34' }, 'NodePoolMcVersionIncompatible'],
    [{ orchestratorVersion: '1.29' }, 'NodePoolMcVersionIncompatible'],
    [{ nodeImageVersion: 'AKSUbuntu-2204gen2containerd-202401.01.0' }, 'InvalidParameter'],
  ])('refuses %j with %s and starts nothing', async (pool, code) => {
    const rig = createRig();
    await expect(rig.put(pool)).rejects.toMatchObject({ statusCode: 400, code });
    expect(rig.cluster.pools().map(({ name }) => name)).toEqual(['system']);
  });

  it.each(['Work', '1work', 'my-pool', 'abcdefghijkl'])('refuses the name %s', async (name) => {
    await expect(createRig().put({}, {}, name)).rejects.toMatchObject({ statusCode: 400 });
  });

  it('wants the subnets of a cluster that has its own', async () => {
    const rig = createRig({ network: 'pod-subnet' });
    const { vnetSubnetID, podSubnetID } = await rig.get('system');
    await expect(rig.put({ vnetSubnetID })).rejects.toThrow(/podSubnetID/);
    expect(await rig.settled({ vnetSubnetID, podSubnetID })).toMatchObject({ maxPods: 110 });
  });

  it('stops at 100 pools, which it lists in pages with an empty one last', async () => {
    const rig = createRig();
    for (let index = 1; index < 100; index++) rig.cluster.addPool(`pool${index}`, { count: 0 });
    await expect(rig.put()).rejects.toMatchObject({ code: 'MaxAgentPoolCountReached' });
    const pages = await all(rig.aks.agentPools.list(...DEMO).byPage());
    expect(pages.map((page) => page.length)).toEqual([50, 50, 0]);
  });
});

describe('changing a pool', () => {
  it('grows from a read that is sent back whole, and journals the machines it had', async () => {
    const rig = createRig();
    await rig.settled({ scaleSetPriority: 'Spot', tags: { owner: 'a' }, kubeletConfig: { podMaxPids: 100 } });
    const machines = await rig.machines();
    await rig.change({ count: 3 });
    await rig.clock.advance(2 * MINUTE);
    expect(rig.nodes()).toHaveLength(3);
    expect(rig.cluster.journal.at(-1)).toMatchObject({ action: 'update', pool: 'work', count: 3, machines });
  });

  it('kills the newest VMs when the count is lowered, telling the listener first', async () => {
    const rig = createRig();
    await rig.settled({ count: 3 });
    const [oldest, ...newest] = await rig.machines();
    const seen: unknown[] = [];
    rig.cluster.beforeVmDeleted(({ name }, cause) =>
      seen.push([name, cause, rig.nodes().some((n) => n.name === name)]),
    );
    await rig.change({ count: 1 });
    expect(seen).toEqual(newest.map((name) => [name, 'countLowered', true]));
    expect(rig.nodes().map(({ name }) => name)).toEqual([oldest]);
  });

  it.each<AgentPool>([{ vmSize: 'Standard_D8s_v5' }, { maxPods: 50 }, { availabilityZones: ['1'] }])(
    'refuses to change %j',
    async (change) => {
      const rig = createRig();
      await rig.settled();
      await expect(rig.change(change)).rejects.toMatchObject({ code: 'PropertyChangeNotAllowed' });
    },
  );

  it.each(['count', 'nodeLabels', 'tags', 'maxPods'])('refuses an update without %s', async (field) => {
    const rig = createRig();
    await rig.settled({ nodeLabels: { a: 'b' }, tags: { c: 'd' } });
    await expect(rig.change({ [field]: undefined })).rejects.toThrow(`${field} is missing`);
  });

  it('keeps the taint of a spot pool and loses its label when an update leaves them out', async () => {
    const rig = createRig();
    await rig.settled({ scaleSetPriority: 'Spot' });
    await rig.change({ nodeTaints: [], nodeLabels: { a: 'b' } });
    const { nodeTaints, nodeLabels } = await rig.get();
    expect({ nodeTaints, nodeLabels }).toEqual({ nodeTaints: [SPOT_TAINT], nodeLabels: { a: 'b' } });
  });

  it('honours ETags', async () => {
    const rig = createRig();
    await expect(rig.put({}, { ifMatch: '*' })).rejects.toMatchObject({ statusCode: 412 });
    const pool = await rig.settled();
    await expect(rig.put(pool, { ifNoneMatch: '*' })).rejects.toMatchObject({ statusCode: 412 });
    await expect(rig.put(pool, { ifNoneMatch: '*', ifMatch: pool.eTag })).rejects.toMatchObject({ statusCode: 400 });
    await rig.put(pool, { ifMatch: pool.eTag });
    await expect(rig.put(pool, { ifMatch: pool.eTag })).rejects.toMatchObject({ code: 'PreconditionFailed' });
    const deletion = rig.aks.agentPools.delete(...DEMO, 'work', { ifMatch: pool.eTag });
    await expect(deletion.submitted()).rejects.toMatchObject({ statusCode: 412 });
  });

  it('locks the busy pool and no other', async () => {
    const rig = createRig();
    await rig.put();
    await expect(rig.change({ count: 2 })).rejects.toMatchObject(busy);
    await expect(rig.deleteMachines(await rig.machines())).rejects.toMatchObject(busy);
    await rig.put({}, {}, 'other');
    expect((await rig.get('other')).provisioningState).toBe('Creating');
  });

  it('waits out an operation of someone else on the pool or the cluster', async () => {
    const rig = createRig();
    await rig.settled();
    for (const hold of [() => rig.cluster.holdPool('work'), () => rig.cluster.holdCluster()]) {
      const lift = hold();
      await expect(rig.change({ count: 2 })).rejects.toMatchObject(busy);
      lift();
    }
    await rig.change({ count: 2 });
    expect(await rig.machines()).toHaveLength(2);
  });

  it('refuses to set the count under the cluster autoscaler', async () => {
    const rig = createRig();
    rig.cluster.addPool('work', { enableAutoScaling: true, minCount: 1, maxCount: 5 });
    await expect(rig.change({ count: 2 })).rejects.toThrow(/autoscaler/);
  });
});

describe('removing', () => {
  it('deletes the machines named, at once, and lowers the count when it is done', async () => {
    const rig = createRig();
    await rig.settled({ count: 3 });
    const [first, ...rest] = await rig.machines();
    const poller = rig.aks.agentPools.deleteMachines(...DEMO, 'work', { machineNames: [first] });
    await poller.submitted();
    expect(rig.nodes()).toHaveLength(2);
    await rig.clock.advance(MINUTE);
    expect((await poller.poll()).status).toBe('succeeded');
    expect([(await rig.get()).count, await rig.machines()]).toEqual([2, rest]);
  });

  it('deletes nothing when a name is unknown', async () => {
    const rig = createRig();
    await rig.settled();
    await expect(rig.deleteMachines(['gone'])).rejects.toThrow('Cannot find any valid machines to delete');
    await expect(rig.deleteMachines(['gone', ...(await rig.machines())])).rejects.toMatchObject({ statusCode: 400 });
    expect(rig.nodes()).toHaveLength(1);
  });

  it('lets a deletion preempt a running operation, and boots none of its VMs', async () => {
    const rig = createRig();
    const { poller } = await rig.put();
    await rig.aks.agentPools.delete(...DEMO, 'work').submitted();
    await expect(poller.poll()).rejects.toThrow('AKSOperationPreemptedByDelete');
    await expect(rig.change({})).rejects.toThrow('deletion was issued');
    await rig.clock.advance(5 * MINUTE);
    await expect(rig.get()).rejects.toMatchObject({ statusCode: 404 });
    expect(rig.nodes()).toEqual([]);
    await rig.aks.agentPools.delete(...DEMO, 'work');
  });

  it('keeps the last System pool', async () => {
    const rig = createRig();
    await expect(rig.aks.agentPools.delete(...DEMO, 'system').submitted()).rejects.toThrow(/System pool/);
    await expect(rig.change({ mode: 'User' }, 'system')).rejects.toThrow(/System pool/);
  });
});

it('refuses a taint without its =, and takes one with an empty value', async () => {
  const rig = createRig();
  await expect(rig.put({ nodeTaints: ['batch:NoSchedule'] })).rejects.toThrow('is not key=value:effect');
  await rig.settled({ nodeTaints: ['batch=:NoSchedule'] });
  expect(rig.nodes()[0].taints).toEqual([{ key: 'batch', effect: 'NoSchedule' }]);
});
