import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { abortScaling, repairPool } from '../../../shared/provider/agent-pools/io/reconcile.js';
import { JOIN_DEADLINE_MS } from '../../../shared/state/claims.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import { findLaunch, type Launch } from '../../../shared/state/ledger.js';
import { type Activity, done, wait } from '../../step.js';
import { holdLaunch } from './ledger-entry.js';

const POLL_MS = 20 * SECOND_MS;
/** After this, housekeeping takes over. */
const REPAIR_MAX_MS = 10 * MINUTE_MS;

/** Clears up after a shortfall, then takes the launch out of the ledger, which frees its pool. */
export const finishLaunch: Activity<{ launchId: string }, null> = async (context, { launchId, attempt }) => {
  const { launch } = await holdLaunch(context, launchId);
  if (launch?.shortfall && launch.request?.acceptedAtMs !== undefined) {
    // Slow polls run into the step's limit, and the workflow that adopts the launch counts from 0 again.
    const closedAtMs = launch.closed?.atMs ?? launch.request.acceptedAtMs + JOIN_DEADLINE_MS;
    const isOld = context.ports.clock.nowMs() > closedAtMs + REPAIR_MAX_MS;
    const isOver = attempt * POLL_MS >= REPAIR_MAX_MS || (attempt > 0 && isOld);
    if (isOver) context.log.warn(`Agent pool ${launch.pool} could not be repaired yet`);
    else if (!(await clearUp(context, launch))) return wait(POLL_MS);
  }
  await context.ledger.change((ledger) => {
    ledger.launches = ledger.launches.filter(({ id }) => id !== launchId);
  });
  return done(null);
};

/** Until the launch's own operation has ended, whatever is scaling the pool is that operation. */
async function clearUp(context: ClusterContext, { id, pool, request, closed }: Launch): Promise<boolean> {
  if (request?.endedAtMs !== undefined) return repairPool(context, pool, closed?.neverJoined ?? []);
  if (await abortScaling(context, pool)) {
    await context.ledger.change((ledger) => {
      const latest = findLaunch(ledger, id)?.request;
      if (latest) latest.endedAtMs ??= context.ports.clock.nowMs();
    });
  }
  return false;
}
