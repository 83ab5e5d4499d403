import { type AgentPool, isBusy, isUpgrading, ownerOf, whyUnwritable } from '../../../model/agent-pool.js';
import type { ClusterContext } from '../../../state/io/context.js';
import { findLaunch, type Launch } from '../../../state/ledger.js';
import { ended, isAccepted } from '../../../state/scale-up.js';
import type { Deletion, NodeProvider } from '../../io/provider.js';
import { phaseOf } from '../lifecycle.js';
import { migrationOf } from '../migration-tags.js';
import { POOL_CHORES } from './chores.js';
import { orderOf, requestLaunch } from './launch.js';
import { reconcilePool, repairablePool } from './reconcile.js';
import { machinesBrought, readOperation } from './scale-up.js';

export function agentPoolProvider(context: ClusterContext): NodeProvider {
  return {
    launch: (launch, ledger) => requestLaunch(context, launch, ledger),
    operationOf: ({ pool, request }) => readOperation(context, pool, request),
    launched: (launch) => machinesBrought(context, orderOf(launch)),
    cleanUp: (launch) => cleanUp(context, launch),
    list: (pool) => context.pools.machines(pool),
    prepareDeletion: (pool, takesOtherPools) => prepareDeletion(context, pool, takesOtherPools),
    async doChore(kind, name, nodes) {
      const pool = await repairablePool(context, name);
      if (pool) await POOL_CHORES[kind](context, pool, nodes);
    },
  };
}

/** Until the launch's own operation has ended, whatever is scaling the pool is that operation. */
async function cleanUp(context: ClusterContext, { id, pool: name, request, closed }: Launch): Promise<boolean> {
  const pool = await repairablePool(context, name);
  if (!pool) return true;
  const abortsGrowth = request?.phase === 'Accepted';
  if (abortsGrowth && phaseOf(pool) !== 'Growing') {
    await context.ledger.change((ledger) => {
      const launch = findLaunch(ledger, id);
      if (launch && isAccepted(launch.request)) launch.request = ended(launch.request, context.nowMs());
    });
  }
  return (
    (await reconcilePool(context, pool, { overdue: closed?.neverJoined, repairs: true, abortsGrowth })) === 'Settled'
  );
}

async function prepareDeletion(
  context: ClusterContext,
  name: string,
  takesOtherPools = false,
): Promise<Deletion | undefined> {
  if (await context.pools.isSeenChanging(name)) return undefined;
  const pool = await context.pools.get(name);
  if (pool && isBusy(pool) && !isUpgrading(pool)) return undefined;
  const machines = pool ? await context.pools.machines(name) : [];
  return {
    machines,
    obstacle: pool && deletionObstacle(pool, context.installation, takesOtherPools),
    failure: pool?.error?.message,
    delete: async (drained) => pool && reconcilePool(context, pool, { drained }, machines),
  };
}

function deletionObstacle(pool: AgentPool, installation: string, takesOtherPools: boolean): string | undefined {
  // A migration's request names the pools that it empties. Of System pools it empties only those that it made.
  const isDispensable = !pool.system || migrationOf(pool) !== undefined;
  const isNamed = takesOtherPools && !ownerOf(pool) && isDispensable && !pool.autoscaled;
  if (ownerOf(pool) !== installation && !isNamed) return `agent pool ${pool.name} is not owned by this installation`;
  return isUpgrading(pool) ? `AKS is upgrading agent pool ${pool.name}` : whyUnwritable(pool);
}
