import { isLastSource } from '../../images/snapshots.js';
import { type AgentPool, isBusy, ownedPools } from '../../model/agent-pool.js';
import { groupBy } from '../../model/collections.js';
import { LABEL } from '../../model/labels.js';
import type { Node } from '../../model/node.js';
import type { Ledger } from '../../state/ledger.js';
import type { NodeSnapshot } from '../../state/snapshot.js';
import { phaseOf } from './lifecycle.js';
import { standbyPools } from './standby.js';
import { changedTags, takesUpdates } from './tags.js';

export type PoolChore = 'InspectPool' | 'AbortOperation' | 'DeletePool' | 'UpdatePool';

/** What looks wrong with those of Joiner's pools that no launch is at work on. */
export function poolChores(ledger: Ledger, snapshot: NodeSnapshot): { kind: PoolChore; subject: string }[] {
  const { launches, moves } = ledger;
  const standby = standbyPools(ledger, snapshot);
  const sent = moves.filter(({ deletionSentAtMs }) => deletionSentAtMs !== undefined);
  const shrinking = new Set(sent.flatMap(({ sources }) => sources.map(({ pool }) => pool)));
  const nodesByPool = groupBy(snapshot.nodes, ({ labels }) => labels[LABEL.agentPool]);
  return ownedPools(snapshot)
    .filter((pool) => !launches.some((launch) => launch.pool === pool.name))
    .flatMap((pool) =>
      choresOf(pool, nodesByPool.get(pool.name) ?? [], shrinking.has(pool.name), snapshot)
        .filter((kind) => kind !== 'DeletePool' || !standby.includes(pool))
        .map((kind) => ({
          kind,
          subject: pool.name,
        })),
    );
}

function choresOf(
  pool: AgentPool,
  nodes: readonly Node[],
  isShrinking: boolean,
  { pools, cluster, images, nowMs }: NodeSnapshot,
): PoolChore[] {
  const phase = phaseOf(pool);
  if (phase === 'Growing') return isShrinking ? [] : ['AbortOperation'];
  if (phase === 'Stopped' || isBusy(pool)) return [];
  if (pool.count === 0 && nodes.length === 0)
    return images && cluster && isLastSource(pool, { images, pools, cluster, nowMs }) ? [] : ['DeletePool'];
  const chores: PoolChore[] = [];
  if (phase !== 'Idle' || pool.count !== nodes.length || nodes.some(({ ready }) => !ready)) chores.push('InspectPool');
  if (cluster && takesUpdates(pool) && !isShrinking && changedTags(pool, cluster)) chores.push('UpdatePool');
  return chores;
}
