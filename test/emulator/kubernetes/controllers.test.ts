import { aDatabase, aDeployment, aPod, aWorkload, aWorld, MERGE } from './support.js';

const CORDON = { spec: { unschedulable: true } };

describe('nodes', () => {
  it('takes pending pods to Running once a new node turns Ready', async () => {
    const { cluster, addNode, seconds, running } = aWorld();
    cluster.apply(aDeployment('web', 3));
    addNode('n', { preexisting: false });
    await seconds(19);
    expect(cluster.pendingPods().map((pod) => pod.status.conditions[0].reason)).toEqual(Array(3).fill('Unschedulable'));
    expect(cluster.get('Node', 'n').spec.taints[0].key).toBe('node.kubernetes.io/not-ready');
    await seconds(4);
    expect(running().map((pod) => pod.status.startTime)).toEqual(Array(3).fill('2026-01-05T00:00:21Z'));
    expect(cluster.get('Node', 'n').spec.taints).toBeUndefined();
    expect(cluster.get('Deployment', 'web').status.readyReplicas).toBe(3);
  });

  it('loses the node of a vanished machine, then its pods, which come back elsewhere', async () => {
    const { cluster, addNode, seconds, running } = aWorld();
    addNode('old');
    cluster.apply(aDeployment('web', 2));
    await seconds(5);
    addNode('new');
    cluster.kubelets.stop('old');
    await seconds(41);
    expect(cluster.get('Node', 'old').spec.taints[0].key).toBe('node.kubernetes.io/unreachable');
    await seconds(5);
    expect([cluster.get('Node', 'old'), cluster.get('CSINode', 'old')]).toEqual([undefined, undefined]);
    expect(cluster.podsOn('old')).toHaveLength(2);
    await seconds(60);
    expect(running().map((pod) => pod.spec.nodeName)).toEqual(['new', 'new']);
  });

  it('fails a pod that a binding squeezes onto a full node', async () => {
    const { cluster, addNode, seconds, bind } = aWorld();
    addNode('n');
    cluster.apply(aPod('z', { cpu: '3' }), aPod('a', { cpu: '3' }));
    await seconds(0);
    await bind('a', 'n');
    await seconds(2);
    expect(cluster.list('Pod').map(({ status }) => status.reason ?? status.phase)).toEqual(['OutOfcpu', 'Running']);
  });

  it('ends a slow pod when its grace period does', async () => {
    const { cluster, addNode, seconds } = aWorld();
    addNode('n');
    cluster.apply(aPod('a', { annotations: { 'emulator.joiner/shutdown-seconds': '500' } }));
    await seconds(5);
    cluster.delete('Pod', 'a');
    await seconds(29);
    expect(cluster.get('Pod', 'a').metadata.deletionTimestamp).toBe('2026-01-05T00:00:35Z');
    await seconds(2);
    expect(cluster.list('Pod')).toEqual([]);
  });

  it('drives off pods that do not tolerate a NoExecute taint', async () => {
    const { cluster, addNode, seconds, call } = aWorld();
    addNode('n');
    cluster.apply(aPod('goes'), aPod('stays', { tolerations: [{ operator: 'Exists' }] }));
    await seconds(5);
    await call('PATCH', '/api/v1/nodes/n', { spec: { taints: [{ key: 'out', effect: 'NoExecute' }] } }, MERGE);
    await seconds(5);
    expect(cluster.list('Pod').map((pod) => pod.metadata.name)).toEqual(['stays']);
  });

  it('advertises GPUs only once a device plugin runs', async () => {
    const { cluster, addNode, seconds, nodeOf } = aWorld();
    addNode('n', { devices: { 'nvidia.com/gpu': '1' } });
    cluster.apply(aPod('train', { limits: { 'nvidia.com/gpu': 1 } }));
    await seconds(60);
    expect(nodeOf('train')).toBeUndefined();
    cluster.apply(aWorkload('DaemonSet', 'nvidia-device-plugin'));
    await seconds(5);
    expect(nodeOf('train')).toBe('n');
  });
});

describe('workloads', () => {
  it('scales a Deployment down from its pending pods, and takes its pods with it', async () => {
    const { cluster, addNode, seconds, running } = aWorld();
    addNode('n');
    cluster.apply(aDeployment('web', 6, { cpu: '1' }));
    await seconds(5);
    const before = running();
    cluster.scale('web', 4);
    await seconds(5);
    expect(cluster.list('Pod')).toEqual(before);
    cluster.delete('Deployment', 'web');
    await seconds(5);
    expect([...cluster.list('Pod'), ...cluster.list('ReplicaSet')]).toEqual([]);
  });

  it('rolls out a new template with three quarters of the pods running throughout', async () => {
    const { cluster, addNode, seconds, running } = aWorld();
    addNode('n');
    cluster.apply(aDeployment('web', 8));
    await seconds(5);
    let fewest = 8;
    cluster.onChange(() => {
      fewest = Math.min(fewest, running().length);
    });
    cluster.apply(aDeployment('web', 8, { cpu: '200m' }));
    await seconds(60);
    expect(cluster.list('Pod').map((pod) => pod.spec.containers[0].resources.requests.cpu)).toEqual(
      Array(8).fill('200m'),
    );
    expect(fewest).toBe(6);
  });

  it('runs a daemon on each node that it selects and tolerates', async () => {
    const { cluster, addNode, seconds, running } = aWorld();
    addNode('plain');
    addNode('chosen', { labels: { agent: 'on' } });
    addNode('tainted', { labels: { agent: 'on' }, taints: [{ key: 'team', effect: 'NoSchedule' }] });
    cluster.apply(aWorkload('DaemonSet', 'agent', {}, { nodeSelector: { agent: 'on' } }));
    await seconds(5);
    expect(cluster.list('Pod')).toEqual(running());
    expect(running().map((pod) => pod.spec.nodeName)).toEqual(['chosen']);
  });

  it('runs a Job to completion and frees its room', async () => {
    const { cluster, addNode, seconds } = aWorld();
    addNode('n');
    cluster.apply(aWorkload('Job', 'batch', { completions: 3, parallelism: 2 }, { cpu: '3' }));
    await seconds(1900);
    expect(cluster.get('Job', 'batch').status).toMatchObject({ succeeded: 3, conditions: [{ type: 'Complete' }] });
  });

  it("still counts a Job's pod that has succeeded once it is gone", async () => {
    const { cluster, addNode, seconds } = aWorld();
    addNode('n');
    cluster.apply(aWorkload('Job', 'batch', { completions: 2, parallelism: 1 }, { cpu: '3' }));
    await seconds(700);
    cluster.delete('Pod', cluster.list('Pod').find(({ status }) => status.phase === 'Succeeded').metadata.name);
    await seconds(600);
    expect(cluster.get('Job', 'batch').status).toMatchObject({ succeeded: 2, conditions: [{ type: 'Complete' }] });
  });

  it('does nothing more once stopped', async () => {
    const { cluster, seconds } = aWorld();
    cluster.apply(aDeployment('web', 1));
    cluster.stop();
    await seconds(5);
    expect(cluster.list('Pod')).toEqual([]);
  });
});

describe('disks', () => {
  async function aRunningDatabase() {
    const world = aWorld();
    world.addNode('old', { zone: 'eastus-2' });
    world.cluster.apply(aDatabase(1));
    await world.seconds(15);
    return { ...world, attached: (name) => world.cluster.get('Node', name).status.volumesAttached?.length ?? 0 };
  }

  it("keeps a moved pod in its disk's zone, waiting until the disk has left the old node", async () => {
    const { cluster, addNode, call, evict, seconds, nodeOf, attached } = await aRunningDatabase();
    addNode('elsewhere', { cpu: '64', zone: 'eastus-1' });
    addNode('new', { zone: 'eastus-2' });
    await call('PATCH', '/api/v1/nodes/old', CORDON, MERGE);
    await evict('db-0');
    await seconds(8);
    expect([nodeOf('db-0'), cluster.get('Pod', 'db-0').status.phase, attached('old')]).toEqual(['new', 'Pending', 1]);
    await seconds(15);
    expect([cluster.get('Pod', 'db-0').status.phase, attached('old'), attached('new')]).toEqual(['Running', 0, 1]);
  });

  it('holds a disk for six minutes when its machine goes first', async () => {
    const { cluster, addNode, seconds } = await aRunningDatabase();
    addNode('new', { zone: 'eastus-2' });
    cluster.kubelets.stop('old');
    await seconds(420);
    expect(cluster.get('Pod', 'db-0').status.phase).toBe('Pending');
    await seconds(60);
    expect(cluster.get('Pod', 'db-0').status.phase).toBe('Running');
  });

  it('puts no more disks on a node than it can attach', async () => {
    const { cluster, addNode, seconds, running } = aWorld();
    addNode('n', { maxDataDisks: 2 });
    cluster.apply(aDatabase(3, { podManagementPolicy: 'Parallel' }));
    await seconds(30);
    expect(running().map((pod) => pod.metadata.name)).toEqual(['db-0', 'db-1']);
    expect(cluster.get('PersistentVolumeClaim', 'data-db-2').status.phase).toBe('Pending');
  });
});
