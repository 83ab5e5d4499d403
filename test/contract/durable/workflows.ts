import type { WorldClusterOptions } from '../../../emulator/world/services.js';
import { SECOND, taintKeys } from '../../support/scene.js';
import { IMAGE } from '../../support/upgrade.js';
import type { ClusterView } from './cluster-view.js';
import type { Rig } from './rig.js';

export interface Scenario {
  readonly title: string;
  /** Its own, so that all can run side by side. */
  readonly cluster: WorldClusterOptions;
  /** Runs before any scenario does. */
  prepare?(cluster: ClusterView, rig: Rig): Promise<void>;
  run(cluster: ClusterView, rig: Rig): Promise<void>;
}

const RELEASE = '209901.01.0';
/** Longer than a paused workflow or a drain waits between its steps. */
const SEVERAL_STEPS_MS = 35 * SECOND;

/** The engine's own word that the orchestration is over, children and timers included. */
export async function expectCompleted({ client, until }: Rig, id: string): Promise<void> {
  const ended = await until(async () => {
    const { runtimeStatus } = await client.getStatus(id);
    return !['Pending', 'Running'].includes(runtimeStatus) && runtimeStatus;
  }, 1000);
  expect(ended).toBe('Completed');
}

export const WORKFLOWS: Scenario[] = [
  {
    title: 'takes pending pods to Running, and reports the launch',
    cluster: { name: 'provision' },
    async run(cluster) {
      cluster.apply(3);
      const { status, result } = await cluster.outcome(await cluster.start({ type: 'provision' }));

      expect(status).toBe('succeeded');
      expect(cluster.machines()).toHaveLength(3);
      expect(result.launches.flatMap(({ nodes }) => nodes).sort()).toEqual(cluster.machines().sort());
    },
  },
  {
    title: 'consolidates the nodes that a scale-down leaves idle',
    cluster: { name: 'consolidate' },
    async run(cluster, rig) {
      const disruption = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] };
      await cluster.deploy(3, { nodePool: { spec: { disruption } } });
      cluster.kubernetes.scale('web', 1);
      await rig.until(() => cluster.machines().length === 1 && cluster.nodes().length === 1);

      expect(cluster.running().map(({ spec }) => spec.nodeName)).toEqual(cluster.machines());
      expect(await cluster.outcome((await cluster.listed('consolidate')).id)).toMatchObject({ status: 'succeeded' });
    },
  },
  {
    title: 'rolls a released image out through a canary',
    cluster: { name: 'upgrade' },
    // A release reaches every cluster, so the others buy their nodes after it.
    async prepare(cluster, rig) {
      await cluster.deploy(2, { nodePool: { annotations: { 'joiner/soak': '10s' } } });
      await rig.publish(cluster.name, 'Joiner.NodeImage.Released');
      await rig.until(() => rig.world.azure.subscription().snapshots.list().length > 0);
      rig.world.azure.releaseImage(RELEASE);
    },
    async run(cluster, rig) {
      await rig.publish(cluster.name, 'Joiner.NodeImage.Released');
      const { id } = await cluster.listed('upgrade');

      expect(await cluster.outcome(id)).toMatchObject({ status: 'succeeded', result: { replaced: 2 } });
      const images = cluster.nodes().map(({ metadata }) => metadata.labels[IMAGE]);
      expect(images).toEqual([expect.stringContaining(RELEASE), expect.stringContaining(RELEASE)]);
      expect(cluster.running()).toHaveLength(2);
      await expectCompleted(rig, id);
    },
  },
  {
    title: 'moves a cluster off NAP, and stands still while paused',
    cluster: { name: 'nap', nap: true, defaultNodePools: 'None' },
    async run(cluster, rig) {
      await cluster.deploy(1);
      const id = await cluster.start({ type: 'disable-nap' });
      await cluster.until(id, ({ progress }) => progress?.phase === 'AddingCapacity');
      expect(await cluster.steer(id, 'pause')).toBe(202);
      await rig.wait(SEVERAL_STEPS_MS);
      expect(await cluster.read(id)).toMatchObject({ status: 'running', paused: true });
      expect([cluster.nodes().length, cluster.kubernetes.evictions()]).toEqual([1, []]);

      expect(await cluster.steer(id, 'resume')).toBe(202);
      expect(await cluster.outcome(id)).toMatchObject({ status: 'succeeded', result: { outcome: 'Fixed' } });
      expect([cluster.azure.napEnabled, cluster.nodes(), cluster.running().length]).toEqual([false, [], 1]);
      await expectCompleted(rig, id);
    },
  },
  {
    title: 'cancels a drain under way, and puts its node back in service',
    cluster: { name: 'cancel' },
    async run(cluster, rig) {
      // The pod's successor is slow to start, so the drain cannot end before the cancel comes.
      await cluster.deploy(1, { pod: { annotations: { 'emulator.joiner/ready-after': '45' } } });
      const [pod] = cluster.running();
      const conditions = () => cluster.running()[0].status.conditions;
      await rig.until(() => conditions().some(({ type, status }) => type === 'Ready' && status === 'True'));
      const [node] = cluster.machines();
      const taints = () => taintKeys(cluster.kubernetes.get('Node', node));
      await rig.until(() => taints().length === 0);
      const id = await cluster.start({ type: 'drain', node });
      await rig.until(() => taints().length > 0, 100);
      expect(await cluster.steer(id, 'cancel')).toBe(202);

      expect(await cluster.outcome(id)).toMatchObject({ status: 'cancelled' });
      await expectCompleted(rig, id);
      expect([taints(), cluster.kubernetes.evictions()]).toEqual([[], []]);
      expect(cluster.running().map(({ metadata }) => metadata.name)).toContain(pod.metadata.name);
    },
  },
  {
    title: 'answers 404 for a workflow that it never had',
    cluster: { name: 'unknown' },
    async run(cluster) {
      const { status, body } = await cluster.api('GET', '/workflows/unknown-provision-0');
      expect([status, body.detail]).toEqual([404, expect.stringContaining('unknown-provision-0')]);
      expect(await cluster.steer('unknown-drain-0', 'cancel')).toBe(404);
    },
  },
];
