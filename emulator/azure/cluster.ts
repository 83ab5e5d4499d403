import type { Kubelets } from '../machine.js';
import type { NapAddOn } from '../nap/contract.js';
import { AgentPools, type JournalEntry } from './agent-pools.js';
import { ClusterOperations, type ReimagingState } from './cluster-operations.js';
import { Incidents, type MaintenanceType } from './incidents.js';
import { PREVIEW_FEATURE } from './kubelet-config.js';
import { Nodes } from './nodes.js';
import type { AgentPool, Machine } from './pool.js';
import type { PoolRequest, PoolSpec } from './pool-spec.js';
import type { ClusterProfile } from './profile.js';
import type { Region } from './region.js';
import { Rolling } from './rolling.js';
import { type Lift, Rules, type VmSelector } from './rules.js';
import { type DeletionListener, ScaleSets } from './scale-sets.js';
import { SingleVms } from './single-vms.js';
import type { Subscription } from './subscription.js';
import { suitsSystemPool } from './validate-pool.js';

/** Where a cluster's Kubernetes API is, and its kubelets. */
export interface ControlPlane {
  readonly server: string;
  /** PEM. */
  readonly certificateAuthority: string;
  readonly kubelets: Kubelets;
  /** Only the built-in cluster has one. */
  readonly nap?: NapAddOn;
}

export type PoolView = PoolSpec & {
  name: string;
  provisioningState: string;
  machines: string[];
  image: string;
  version: string;
  /** It is Failed, and an upgrade was what failed. */
  upgradeFailed: boolean;
};

/** One AKS cluster, with the controls that a scenario needs. */
export class AzureCluster {
  readonly agentPools: AgentPools;
  readonly operations: ClusterOperations;
  /** What the owner has set and the emulator only keeps. A PUT that leaves any of it out loses it. */
  stored: { tags?: Record<string, string>; properties: Record<string, unknown> } = {
    tags: { environment: 'emulated' },
    properties: { addonProfiles: { azurepolicy: { enabled: true } } },
  };
  /** Whether the mode reads `Auto`. Setting it starts nothing: the option `nap` and a PUT do. */
  napEnabled = false;
  defaultNodePools: 'Auto' | 'None' = 'Auto';
  readonly singleVms: SingleVms;
  private readonly withheld = new Rules<readonly string[]>();
  private readonly scaleSets: ScaleSets;
  private readonly incidents: Incidents;

  constructor(
    readonly profile: ClusterProfile,
    readonly controlPlane: ControlPlane,
    readonly subscription: Subscription,
    private readonly region: Region,
  ) {
    const nodes = new Nodes(controlPlane.kubelets, region.clock);
    this.scaleSets = new ScaleSets(profile, region, subscription, nodes);
    this.incidents = new Incidents(region, this.scaleSets, nodes);
    this.agentPools = new AgentPools(
      profile,
      region,
      subscription,
      this.scaleSets,
      new Rolling(region, this.scaleSets, nodes),
    );
    this.operations = new ClusterOperations(profile, region, this.agentPools);
    this.singleVms = new SingleVms(profile, region, subscription, controlPlane.kubelets);
    if (profile.hardened) subscription.registerFeature(PREVIEW_FEATURE);
    // A node in no zone would be a domain of its own, and an empty one, in every zone spread.
    const zones = region.size(this.everydaySize())?.zones ?? [];
    const availabilityZones = zones.length > 0 ? [...zones] : undefined;
    this.addPool('system', {
      mode: 'System',
      count: 2,
      availabilityZones,
      nodeTaints: ['CriticalAddonsOnly=true:NoSchedule'],
    });
    if (profile.features.windowsPool) this.addPool('win', { osType: 'Windows', count: 0 });
  }

  pools(): PoolView[] {
    return [...this.agentPools.byName.values()].map(
      ({ spec, name, state, machines, image, version, upgradeFailed }) => ({
        ...spec,
        name,
        image,
        version,
        upgradeFailed,
        provisioningState: state,
        machines: [...machines.keys()],
      }),
    );
  }

  /** The VMs of the User pools, or of the pool named. */
  machines(poolName?: string): Machine[] {
    return [...this.agentPools.byName.values()]
      .filter((pool) => (poolName ? pool.name === poolName : pool.spec.mode === 'User'))
      .flatMap((pool) => [...pool.machines.values()].map((machine) => ({ ...machine })));
  }

  get journal(): readonly JournalEntry[] {
    return this.agentPools.journal;
  }

  get withheldActions(): string[] {
    return this.withheld.matching(() => true).flat();
  }

  /** The caller loses these actions, named in full: the permissions list says so, and the cluster's routes answer 403. */
  withholdActions(...actions: string[]): Lift {
    return this.withheld.add(actions);
  }

  /** The listener runs while the Node and its pods are still as they were. */
  beforeVmDeleted(listener: DeletionListener): Lift {
    return this.scaleSets.deletionListeners.add(listener);
  }

  /** A pool that someone else made earlier, its nodes Ready. Pass `enableAutoScaling` for the cluster autoscaler. */
  addPool(name: string, properties: Partial<PoolRequest> = {}): void {
    if (this.agentPools.byName.has(name)) throw new Error(`Agent pool ${name} already exists`);
    const { vnetSubnetId: vnetSubnetID, podSubnetId: podSubnetID } = this.profile;
    const vmSize = properties.vmSize ?? this.everydaySize();
    const pool = this.agentPools.draft(name, { mode: 'User', vnetSubnetID, podSubnetID, ...properties, vmSize });
    this.agentPools.byName.set(name, pool);
    this.scaleSets.populate(pool);
  }

  /** Someone else's operation locks a pool until it is lifted. */
  holdPool(name: string, state = 'Upgrading'): Lift {
    const pool = this.agentPools.get(name);
    if (pool.operation) throw new Error(`Agent pool ${name} is already ${pool.state}`);
    const operation = pool.begin(state);
    return () => {
      if (pool.operation === operation) pool.end('Succeeded');
    };
  }

  /** An operation on the cluster locks all of its pools until it is lifted. */
  holdCluster(state = 'Updating'): Lift {
    this.operations.enter(state);
    return () => this.operations.enter(undefined);
  }

  /** AKS takes a pool to the newest image, as soon as the pool is free. */
  upgradePool(name: string): void {
    this.operations.upgradePool(this.agentPools.get(name));
  }

  /** Locks the cluster for a while. With `pools`, AKS then rolls every pool too, as `az aks upgrade` has it do. */
  upgradeControlPlane(version: string, { pools = false }: { pools?: boolean } = {}): void {
    this.operations.upgradeControlPlane(version, pools);
  }

  /** AKS reimages every node once it is free, as for a new HTTP proxy, CA or credential, or a certificate rotation. */
  reimageCluster(state: ReimagingState = 'Updating'): void {
    this.operations.reimageWhenIdle(state);
  }

  /** The next operations do their work but never end, short of an abort or a deletion. */
  hangOperations({ times = 1, ...selector }: VmSelector & { times?: number } = {}): Lift {
    return this.agentPools.hangs.add({ ...selector, remaining: times });
  }

  /** The next VMs (all, by default) boot and never register a Node. */
  neverJoin({ machines = Infinity, ...selector }: VmSelector & { machines?: number } = {}): Lift {
    return this.scaleSets.neverJoin.add({ ...selector, remaining: machines });
  }

  /** The subnet has addresses for only so many more VMs. */
  fillSubnet(machinesLeft = 0): Lift {
    return this.scaleSets.subnetRoom.add({ remaining: machinesLeft });
  }

  denyByPolicy(selector: VmSelector = {}): Lift {
    return this.agentPools.policies.add(selector);
  }

  /** A VM goes without warning, as an evicted spot VM does. The count follows late, under the same ETag. */
  vanish(machineName: string): void {
    this.scaleSets.vanish(...this.locate(machineName));
  }

  /** Azure takes a spot VM back, under its pool's eviction policy. Lifting it before the deadline calls it off. */
  evict(machineName: string, { noticeMs = 30_000 }: { noticeMs?: number } = {}): Lift {
    return this.incidents.evict(...this.locate(machineName), noticeMs);
  }

  /** Maintenance is announced on the Node and then happens, unless it is lifted first. */
  scheduleEvent(machineName: string, type: MaintenanceType, inMs: number): Lift {
    return this.incidents.schedule(...this.locate(machineName), type, inMs);
  }

  /** The kubelet falls silent, or the node problem detector raises the condition named. */
  sicken(machineName: string, condition = 'Ready'): Lift {
    return this.incidents.sicken(this.locate(machineName)[1], condition);
  }

  /** The zone's kubelets fall silent, the System pool's too, and nothing can be allocated there. */
  loseZone(zone: string): Lift {
    return this.incidents.loseZone(zone);
  }

  private locate(machineName: string): [AgentPool, Machine] {
    const pool = [...this.agentPools.byName.values()].find(({ machines }) => machines.has(machineName));
    const machine = pool?.machines.get(machineName);
    if (!pool || !machine) throw new Error(`There is no machine named ${machineName}`);
    return [pool, machine];
  }

  private everydaySize(): string {
    const suitable = this.region.sizes.filter((size) => !size.restricted && suitsSystemPool(size));
    const size = suitable.find(({ name }) => name === 'Standard_D4s_v5') ?? suitable[0];
    if (!size) throw new Error('The SKU list has no size that a System pool can use');
    return size.name;
  }
}
