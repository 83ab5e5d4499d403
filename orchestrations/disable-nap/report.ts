import type { FixedCapacity } from '../../shared/migration/fixed/pools.js';
import { followUps } from '../../shared/migration/follow-ups.js';
import { Backup } from '../../shared/migration/io/backup.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Kept } from './drain.js';
import type { Addition, MigrationWorkflow } from './state.js';

const MESSAGES = {
  Fixed:
    'Node auto-provisioning is off, and the pods run on fixed agent pools. The NodePools keep the limit and the taint',
  HandedOver: 'Joiner provisions the cluster from the restored NodePools',
  Undone: 'The NodePools are as they were. Resume whatever you suspended to let them be edited',
  HandOverStopped: 'Node auto-provisioning is off. The hand-over stopped, and what is left of the added capacity stays',
} as const;

/** The workflow's `result`. Its field names are a promise to scripts. */
export async function finalReport(
  context: ClusterContext,
  { id, state }: MigrationWorkflow,
  outcome: keyof typeof MESSAGES,
  kept: readonly Kept[] = [],
): Promise<object> {
  const backup = await new Backup(context, id).read();
  const live = await context.kubernetes.list('NodePool');
  const nodePools = live.length > 0 ? live : (backup ?? []).filter(({ kind }) => kind === 'NodePool');
  const pools = await context.pools.list();
  const added = state.additions.filter(({ machines = [] }) => machines.length > 0);
  const capacity = added.filter(({ pool }) => pools.some(({ name }) => name === pool)).map(capacityOf);
  const aftermath = { capacity, pools, raw: { nodePools }, modeChanged: state.napWasOn };
  const changes = outcome === 'Undone' ? [] : followUps({ ...aftermath, handOver: outcome !== 'Fixed' });
  const removals = kept.map(
    ({ node }) => `Drain the added node ${node}, and remove it with az aks nodepool delete-machines`,
  );
  return {
    outcome,
    message: MESSAGES[outcome],
    backup: backup && `/api/clusters/${context.settings.name}/workflows/${id}/backup`,
    added: added.map(({ pool, spec, machines }) => ({ pool, action: spec ? 'create' : 'grow', machines })),
    kept,
    followUps: [...changes, ...removals],
  };
}

function capacityOf({ pool, spec, machines = [] }: Addition): FixedCapacity {
  const nodes = machines.length;
  return spec ? { action: 'create', pool, nodes, spec } : { action: 'grow', pool, nodes };
}
