import type { AgentPools } from './agent-pools.js';
import type { AgentPool, Operation } from './pool.js';
import { type ClusterProfile, compareVersions } from './profile.js';
import type { Region } from './region.js';

const RETRY_MS = 10_000;

/** The states of a cluster in which AKS may reimage every node without an upgrade. */
export type ReimagingState = 'Updating' | 'RotatingClusterCertificates';

/** Work on the cluster as a whole, under the lock that keeps every other write out. */
export class ClusterOperations {
  private revision = 0;

  constructor(
    private readonly cluster: ClusterProfile,
    private readonly region: Region,
    private readonly pools: AgentPools,
  ) {
    region.images.listeners.add(() => region.clock.after(region.behaviour.autoUpgradeMs, () => this.autoUpgrade()));
  }

  /** Operations on pools leave it unchanged. */
  get eTag(): string {
    return `c1a55e00-0000-4000-8000-${this.revision.toString(16).padStart(12, '0')}`;
  }

  /** Takes the lock, or frees it when given no state. */
  enter(state: string | undefined): void {
    this.pools.clusterOperation = state;
    this.revision++;
  }

  /** `work` runs after the delay, and the lock is held until the pools that it names are idle again. */
  run(state: string, delayMs: number, work: () => readonly AgentPool[]): Operation {
    const { clock } = this.region;
    const operation: Operation = { id: this.region.guid(), startMs: clock.nowMs(), status: 'InProgress' };
    this.enter(state);
    for (const pool of this.pools.byName.values()) pool.eTag = this.region.guid();
    clock.after(delayMs, () => {
      const touched = work();
      const finish = (): void => {
        const error = touched.find((pool) => pool.error)?.error;
        Object.assign(operation, { status: error ? 'Failed' : 'Succeeded', error, endMs: clock.nowMs() });
        this.enter(undefined);
      };
      this.once(() => touched.every((pool) => !pool.operation), finish);
    });
    return operation;
  }

  /** Waits its turn, as someone who retries the command would. */
  upgradeControlPlane(version: string, withPools: boolean): void {
    if (!/^1\.\d+\.\d+$/.test(version) || compareVersions(version, this.cluster.kubernetesVersion) < 0) {
      throw new Error(`The control plane cannot go from ${this.cluster.kubernetesVersion} to ${version}`);
    }
    const upgrade = (): AgentPool[] => {
      if (compareVersions(version, this.cluster.kubernetesVersion) > 0) this.cluster.kubernetesVersion = version;
      const pools = withPools ? [...this.pools.byName.values()] : [];
      for (const pool of pools) this.pools.upgrade(pool, this.cluster.kubernetesVersion);
      return pools;
    };
    this.once(
      () => !this.pools.clusterOperation && !(withPools && this.pools.busyPool()),
      () => this.run('Upgrading', this.region.behaviour.clusterOperationMs, upgrade),
    );
  }

  /** Reimages every pool under the cluster's lock. The cluster and its pools must be idle. */
  reimage(state: ReimagingState): Operation {
    return this.run(state, this.region.behaviour.clusterOperationMs, () => this.reimagePools());
  }

  /** Waits its turn, as someone who retries the command would. */
  reimageWhenIdle(state: ReimagingState): void {
    this.once(
      () => !this.pools.clusterOperation && !this.pools.busyPool(),
      () => this.reimage(state),
    );
  }

  /** Each pool starts once its own operation, if the same request began one, has ended. */
  reimagePools(): AgentPool[] {
    const pools = [...this.pools.byName.values()];
    for (const pool of pools) {
      this.once(
        () => !pool.operation,
        () => this.pools.reimage(pool),
      );
    }
    return pools;
  }

  /** Starts as soon as the pool and the cluster are free, unless the pool is gone by then. */
  upgradePool(pool: AgentPool): void {
    this.once(
      () => !pool.operation && !this.pools.clusterOperation,
      () => this.pools.byName.get(pool.name) === pool && this.pools.upgrade(pool),
    );
  }

  private autoUpgrade(): void {
    if (this.cluster.nodeOSUpgradeChannel !== 'NodeImage') return;
    for (const pool of this.pools.byName.values()) {
      if (pool.release !== this.region.images.newest) this.upgradePool(pool);
    }
  }

  private once(ready: () => boolean, action: () => void): void {
    if (ready()) action();
    else this.region.clock.after(RETRY_MS, () => this.once(ready, action));
  }
}
