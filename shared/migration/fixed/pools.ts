import { liveLabelsOf } from '../../catalog/pool-rules.js';
import type { Offering } from '../../catalog/types.js';
import { type AgentPool, NODES_PER_POOL_MAX, POOLS_PER_CLUSTER_MAX } from '../../model/agent-pool.js';
import { adjust, compareText, groupBy, minBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { LABEL, type Labels } from '../../model/labels.js';
import type { PoolSpec } from '../../model/pool-spec.js';
import { poolSpecOf } from '../../provider/agent-pools/spec.js';
import { startingNode } from '../../scheduling/fleet.js';
import type { AgentPoolRoom, FleetNode, PlannedNode } from '../../scheduling/types.js';
import type { Snapshot } from '../../state/snapshot.js';
import type { FixedCapacity } from '../types.js';
import { isGrowable, isSameVm, nextNodesOf, standsInFor } from './growth.js';
import { isProvisioned, type Outset } from './templates.js';

/** With a zone and three characters of digest, this makes the 11 that AKS is sure to accept. */
const STEM_LENGTH_MAX = 7;

/** A planned node, the pool that is to bring it, and the Node that it would be. */
export interface Addition {
  readonly planned: PlannedNode;
  readonly pool: string;
  readonly node: FleetNode;
}

export function freePoolSlots(snapshot: Snapshot): number {
  return Math.max(0, POOLS_PER_CLUSTER_MAX - takenNames(snapshot).size);
}

/** Gives each planned node a fixed pool: one of the operator's where that suits, else one made for its kind. */
export class FixedPools {
  readonly additions: Addition[] = [];
  private readonly taken: ReadonlySet<string>;
  private readonly growable: readonly AgentPool[];
  private readonly created = new Map<string, PoolSpec>();
  private readonly samples = new Map<string, FleetNode>();
  private readonly counts: Map<string, number>;
  private readonly countsByZone = new Map<string, number>();

  constructor(
    private readonly outset: Outset,
    planned: readonly PlannedNode[],
  ) {
    const { pools } = outset.snapshot;
    this.taken = takenNames(outset.snapshot);
    this.growable = pools.filter(isGrowable).sort((a, b) => compareText(a.name, b.name));
    this.counts = new Map(pools.map(({ name, count }) => [name, count]));
    for (const node of outset.fleet.filter((each) => !isProvisioned(each))) {
      adjust(this.countsByZone, placeOf(node), 1);
      const isUserNode = (node.labels[LABEL.mode] ?? 'user') === 'user';
      if (node.state === 'ready' && isUserNode) this.samples.set(node.labels[LABEL.agentPool] ?? '', node);
    }
    for (const node of planned) this.add(node);
  }

  /** Those that need no new pool, by name in lower case. */
  get sizes(): Set<string> {
    return new Set([...this.growable, ...this.created.values()].map(({ size }) => size.toLowerCase()));
  }

  capacity(): FixedCapacity[] {
    return [...groupBy(this.additions, ({ pool }) => pool)]
      .sort(([a], [b]) => compareText(a, b))
      .map(([pool, { length: nodes }]) => {
        const spec = this.created.get(pool);
        return spec ? { action: 'create', pool, nodes, spec } : { action: 'grow', pool, nodes };
      });
  }

  room(): AgentPoolRoom {
    const { sizes } = this;
    return {
      freeSlots: Math.max(0, freePoolSlots(this.outset.snapshot) - this.created.size),
      exists: (offering, customLabels) => {
        if (!sizes.has(offering.size.name.toLowerCase())) return false;
        const spec = fixedSpecOf(offering, customLabels);
        return (
          this.counts.has(this.nameFor(spec)) || this.grow({ offering, customLabels, pods: [] }, spec) !== undefined
        );
      },
    };
  }

  private add(planned: PlannedNode): void {
    const spec = fixedSpecOf(planned.offering, planned.customLabels);
    const own = this.nameFor(spec);
    const node = (this.counts.has(own) ? undefined : this.grow(planned, spec)) ?? nodeOf(planned, own);
    const pool = node.labels[LABEL.agentPool] ?? own;
    if (!this.taken.has(pool)) this.created.set(pool, spec);
    adjust(this.counts, pool, 1);
    adjust(this.countsByZone, placeOf(node), 1);
    const name = `(fixed ${String(this.additions.length).padStart(6, '0')})`;
    this.additions.push({ planned, pool, node: startingNode(name, node) });
  }

  /** A scale set keeps its zones even, as far as it can. */
  private grow(planned: PlannedNode, spec: PoolSpec): FleetNode | undefined {
    const nodes = this.growable.flatMap((pool) => {
      const sample = this.samples.get(pool.name);
      const suits = sample && this.hasRoom(pool.name) && standsInFor(pool, spec);
      return suits ? nextNodesOf(pool, sample, planned, this.outset) : [];
    });
    return minBy(nodes, (node) => this.countsByZone.get(placeOf(node)) ?? 0);
  }

  /** The name says which spec a pool was made from, so a later plan finds the pools of an earlier one. */
  private nameFor(spec: PoolSpec): string {
    for (let serial = 0; ; serial++) {
      const name = `${stemOf(spec.nodePool)}${spec.zone.slice(-1)}${digest([spec, serial]).slice(-3)}`;
      const planned = this.created.get(name);
      const isOwn = planned
        ? digest(planned) === digest(spec)
        : !this.taken.has(name) || this.growable.some((pool) => pool.name === name && isSameVm(pool, spec));
      if (isOwn && this.hasRoom(name)) return name;
    }
  }

  private hasRoom(pool: string): boolean {
    return (this.counts.get(pool) ?? 0) < NODES_PER_POOL_MAX;
  }
}

/** Nothing will set a fixed pool's live labels later, so it is created with them. */
function fixedSpecOf(offering: Offering, customLabels: Labels): PoolSpec {
  const spec = poolSpecOf(offering, customLabels);
  return { ...spec, labels: withoutNodePoolLabel({ ...liveLabelsOf(offering.nodePool), ...spec.labels }) };
}

export function withoutNodePoolLabel({ [LABEL.nodePool]: _nodePool, ...labels }: Labels): Labels {
  return labels;
}

function nodeOf({ offering, customLabels }: PlannedNode, pool: string): FleetNode {
  const labels = withoutNodePoolLabel({ ...offering.labels, ...customLabels, [LABEL.agentPool]: pool });
  return startingNode('(new)', { ...offering, labels, maxDataDisks: offering.size.maxDataDisks });
}

function stemOf(nodePool: string): string {
  return nodePool.replace(/^[^a-z]+|[^a-z0-9]/g, '').slice(0, STEM_LENGTH_MAX) || 'fixed';
}

function placeOf({ labels }: FleetNode): string {
  return `${labels[LABEL.agentPool]} ${labels[LABEL.zone]}`;
}

function takenNames({ pools, ledger }: Snapshot): Set<string> {
  return new Set([...pools.map(({ name }) => name), ...ledger.launches.map(({ pool }) => pool)]);
}
