import { ImageChooser, isCurrentEnough } from '../../images/sources.js';
import {
  type AgentPool,
  keyOf,
  NODES_PER_POOL_MAX,
  newPoolName,
  ownerOf,
  POOLS_PER_CLUSTER_MAX,
  poolKey,
} from '../../model/agent-pool.js';
import type { PoolSpec } from '../../model/pool-spec.js';
import type { AgentPoolRoom } from '../../scheduling/types.js';
import { backoffsOf } from '../../state/backoff.js';
import type { Ledger } from '../../state/ledger.js';
import type { Snapshot } from '../../state/snapshot.js';
import { outdatedByHardening } from './hardening.js';
import { phaseOf } from './lifecycle.js';
import { poolSpecOf } from './spec.js';

/** Provisioning leaves these free, so that a node can always be replaced. */
export const SLOTS_KEPT_FOR_REPLACEMENTS = 10;

interface OpenPool {
  readonly name: string;
  readonly key: string;
  count: number;
}

/** Knows which agent pool takes the next node of each kind: one that can grow, or else a successor. */
export class PoolChooser {
  /** Names, which include those of pools that were lately deleted. */
  private readonly taken: Set<string>;
  private readonly slotsUsed: number;
  private readonly open: OpenPool[];
  private readonly sizes: ReadonlySet<string>;

  constructor(snapshot: Snapshot, ledger: Ledger) {
    const existing = new Set(snapshot.pools.map(({ name }) => name));
    const unborn = new Map(
      ledger.launches.filter(({ pool }) => !existing.has(pool)).map(({ pool, spec }) => [pool, spec]),
    );
    const images = new ImageChooser(snapshot);
    const growable = snapshot.pools.filter((pool) => canGrow(pool, snapshot, images));
    const closed = new Set([
      ...backoffsOf(ledger, 'agentPool').map(([name]) => name),
      ...ledger.launches.filter(({ shortfall, newestImage }) => shortfall || newestImage).map(({ pool }) => pool),
    ]);
    this.taken = new Set([...existing, ...unborn.keys(), ...closed]);
    this.slotsUsed = existing.size + unborn.size;
    this.sizes = new Set([...growable, ...unborn.values()].map(({ size }) => size));
    this.open = [
      ...growable.map((pool) => ({ name: pool.name, key: keyOf(pool) ?? '', count: pool.count })),
      ...[...unborn].map(([name, spec]) => ({ name, key: poolKey(spec), count: 0 })),
    ].filter(({ name }) => !closed.has(name));
    for (const launch of ledger.launches) {
      const pool = this.open.find(({ name }) => name === launch.pool);
      if (pool) pool.count = Math.max(pool.count, launch.request?.count ?? pool.count + launch.claims.length);
    }
  }

  room(slotsKept: number): AgentPoolRoom {
    return {
      freeSlots: Math.max(0, POOLS_PER_CLUSTER_MAX - slotsKept - this.slotsUsed),
      exists: (offering, customLabels) =>
        this.sizes.has(offering.size.name) && this.find(poolKey(poolSpecOf(offering, customLabels))) !== undefined,
    };
  }

  /** Names the pool for one more node. */
  take(spec: PoolSpec): string {
    const key = poolKey(spec);
    const pool = this.find(key) ?? this.add(key);
    pool.count++;
    return pool.name;
  }

  private find(key: string): OpenPool | undefined {
    return this.open.find((pool) => pool.key === key && pool.count < NODES_PER_POOL_MAX);
  }

  private add(key: string): OpenPool {
    const pool = { name: newPoolName(key, this.taken), key, count: 0 };
    this.taken.add(pool.name);
    this.open.push(pool);
    return pool;
  }
}

/** A scale operation ends soon enough to wait for. An upgrade or a deletion does not. */
function canGrow(pool: AgentPool, snapshot: Snapshot, images: ImageChooser): boolean {
  const phase = phaseOf(pool);
  const isAvailable = phase === 'Idle' || phase === 'Growing' || phase === 'Changing';
  if (ownerOf(pool) !== snapshot.installation || !isAvailable || pool.autoscaled) return false;
  return !outdatedByHardening(pool, snapshot.managedCluster) && isCurrentEnough(pool, snapshot, images);
}
