import { messageOf } from '../errors.js';
import { dueChores } from '../fleet/chores.js';
import { forgetEndedMode } from '../fleet/control.js';
import { isOrphan } from '../fleet/ownership.js';
import { readCluster } from '../kubernetes/read.js';
import type { ClusterContext } from './context.js';
import { findDepartures } from './departures.js';
import { measureCluster } from './gauges.js';
import { reportHealth } from './health.js';
import { keepUpWithImages } from './images/watch.js';
import { reviveRuns } from './runs.js';
import { watchSpotNodes } from './spot-watch.js';

/** The timer's look at Nodes and agent pools, which says whether anything needs tidying. */
export async function housekeepingTick(context: ClusterContext): Promise<boolean> {
  await context.control.change((control) => forgetEndedMode(control, context.settings.mode));
  await reviveRuns(context);
  const managedCluster = await context.managedCluster();
  const { pools } = managedCluster;
  const cluster = await readCluster(context.kubernetes, { Node: {}, NodePool: {}, AKSNodeClass: {} });
  const { nodes, nodePools } = cluster;
  const seen = {
    nowMs: context.ports.clock.nowMs(),
    installation: context.installation,
    managedCluster,
    pools,
    nodes,
    nodePools,
  };
  const premises = { ...seen, nodes: await watchSpotNodes(context, seen) };
  await reportHealth(context, premises).catch((error: unknown) => context.log.warn(messageOf(error)));
  await measureCluster(context, cluster);
  const images = await keepUpWithImages(context, { ...seen, cluster });
  const { ledger, chores } = await context.ledger.change((latest) => ({
    ledger: latest,
    chores: dueChores(latest, { ...premises, cluster, images }),
  }));
  return (
    chores.length > 0 ||
    ledger.moves.some((move) => isOrphan(move, premises.nowMs)) ||
    (await findDepartures(context, ledger, premises)).length > 0
  );
}
