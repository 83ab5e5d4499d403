import { announce } from '../../shared/cluster/announce.js';
import type { ClusterContext } from '../../shared/cluster/context.js';
import { findDepartures } from '../../shared/cluster/departures.js';
import { readSurvey } from '../../shared/cluster/survey.js';
import { messageOf } from '../../shared/errors.js';
import { choreKey, dueChores } from '../../shared/fleet/chores.js';
import { moveNotices } from '../../shared/fleet/consolidation-report.js';
import { dueDepartures } from '../../shared/fleet/departures.js';
import { adoptWork, type Work } from '../../shared/fleet/ownership.js';
import { commitDepartures, departureNotices, planDepartures } from '../../shared/fleet/termination.js';
import { shutNodes } from '../../shared/kubernetes/leaving.js';
import { readCluster } from '../../shared/kubernetes/read.js';
import { isBeingDeleted } from '../../shared/model/node.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { type Activity, done, wait } from '../step.js';
import { CHORES } from './chores.js';

/** A chore that is still needed afterwards comes up again after this long. */
const REPEAT_MS = 3 * MINUTE_MS;
/** Stands for the move of a deleted Node that has to wait for one. It takes no new pods meanwhile. */
const AWAITS_MOVE = 'waiting';
/** Each costs a few of the scarce Azure reads. */
const CHORES_PER_SWEEP_MAX = 25;

/** One failed chore stops no other. */
export const sweep: Activity<object, string[]> = async (context) => {
  const managedCluster = await context.managedCluster();
  const pools = await context.pools.list();
  const cluster = await readCluster(context.kubernetes, { Node: {}, NodePool: {}, AKSNodeClass: {} });
  const { nodes } = cluster;
  const images = await context.images.read();
  const nowMs = context.ports.clock.nowMs();
  const chores = await context.ledger.change((ledger) => {
    const premises = { nowMs, installation: context.installation, managedCluster, pools, nodes, cluster, images };
    const due = dueChores(ledger, premises).slice(0, CHORES_PER_SWEEP_MAX);
    for (const chore of due) ledger.chores[choreKey(chore)] = nowMs + REPEAT_MS;
    return due;
  });
  for (const chore of chores) {
    await CHORES[chore.kind](context, chore.subject, nodes).catch((error: unknown) =>
      context.log.warn(`${choreKey(chore)} failed: ${messageOf(error)}`),
    );
  }
  return done(chores.map(choreKey));
};

/** Enters a move for each node that has to go, and adopts whatever has no owner. */
export const takeOnWork: Activity<object, Work> = async (context, { workflow }) => {
  if ((await mayHaveDepartures(context)) && !(await enterDepartures(context))) return wait(SECOND_MS);
  return done(await context.ledger.change((ledger) => adoptWork(ledger, workflow, context.ports.clock.nowMs())));
};

/** Says whether the plan still stood. */
async function enterDepartures(context: ClusterContext): Promise<boolean> {
  const survey = await readSurvey(context);
  const departures = await findDepartures(context, survey.ledger, { ...survey, ...survey.cluster });
  const plan = planDepartures(departures, survey);
  const stands = await context.ledger.change((ledger) => commitDepartures(ledger, survey, departures, plan));
  const waiting = plan.held
    .filter(({ departure }) => departure.reason === 'Deleted')
    .map(({ departure }) => departure.node);
  if (stands) await shutNodes(context.kubernetes, waiting, AWAITS_MOVE);
  if (stands) await announce(context, [...departureNotices(departures, plan.held), ...moveNotices(plan.moves)]);
  return stands;
}

/** Spares a quiet cluster the reading of every pod. */
async function mayHaveDepartures(context: ClusterContext): Promise<boolean> {
  const ledger = await context.ledger.read();
  const managedCluster = await context.managedCluster();
  const { pools } = managedCluster;
  const { nodes, nodePools } = await readCluster(context.kubernetes, { Node: {}, NodePool: {} });
  const { installation, ports } = context;
  const circumstances = { nowMs: ports.clock.nowMs(), installation, managedCluster, pools, nodes, nodePools };
  return nodes.some(isBeingDeleted) || dueDepartures(ledger, circumstances).length > 0;
}
