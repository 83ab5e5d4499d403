import { mustMove } from '../disruption/protection.js';
import { messageOf } from '../errors.js';
import { ownerOf } from '../fleet/agent-pool.js';
import { decideConsolidation, noteLook } from '../fleet/consolidation.js';
import { obstacleNotices } from '../fleet/consolidation-report.js';
import { digest } from '../fleet/digest.js';
import { leavingNodes } from '../fleet/moves.js';
import { censusOf, fewestNodes, shortageOf } from '../fleet/node-groups/members.js';
import { warningNotices } from '../fleet/notice.js';
import { decideProvisioning } from '../fleet/provisioning.js';
import type { Survey } from '../fleet/survey.js';
import { MUTE_MS } from '../kubernetes/events.js';
import { readCluster } from '../kubernetes/read.js';
import { undoSurges } from '../kubernetes/surge.js';
import { isSurged } from '../model/controller.js';
import { enqueue } from '../work.js';
import { announce } from './announce.js';
import type { ClusterContext } from './context.js';
import { sampleCosts, sampleCostsOfOthers } from './cost-watch.js';
import { watchDrift } from './drift-watch.js';
import { readSurvey } from './survey.js';

/** A look costs time in proportion to the pods, so a large cluster gets fewer: one in five minutes at 150,000. */
const PODS_WITHOUT_REST = 10_000;
const REST_PER_POD_MS = 2;

/** The timer's look, which reports what stands in the way and says whether any node can go. */
export async function consolidationTick(context: ClusterContext): Promise<boolean> {
  if (context.ports.clock.nowMs() < context.nextLook.atMs) return false;
  const { pools } = await context.managedCluster();
  const { nodePools } = await readCluster(context.kubernetes, { NodePool: {} });
  const buysUnasked = nodePools.some((nodePool) => nodePool.headroom || fewestNodes(nodePool) > 0);
  if (!buysUnasked && !pools.some((pool) => ownerOf(pool) === context.installation && pool.count > 0)) {
    await sampleCostsOfOthers(context);
    return false;
  }

  const survey = await readSurvey(context, 'followed');
  context.nextLook.atMs = survey.nowMs + REST_PER_POD_MS * Math.max(0, survey.cluster.pods.length - PODS_WITHOUT_REST);
  for (const node of nodesWithStraySurges(survey))
    await undoSurges(context.kubernetes, node).catch((error: unknown) => context.log.warn(messageOf(error)));
  const shortages = buysUnasked ? await wakeProvisioning(context, survey) : [];
  const decision = decideConsolidation(survey);
  const notices = [
    ...warningNotices(shortages, survey.cluster.nodePools),
    ...obstacleNotices(decision, survey),
    ...(await watchDrift(context, survey)),
  ];
  const told = digest([notices, Math.floor(survey.nowMs / MUTE_MS)]);
  if (told !== survey.ledger.lastTold) await announce(context, notices);
  await context.ledger.change((ledger) => {
    noteLook(ledger, survey, decision);
    ledger.lastTold = told;
  });
  await sampleCosts(context, survey, decision);
  return decision.moves.length > 0;
}

/** A step that ran twice can surge a pod just after its move was cancelled. */
function nodesWithStraySurges({ ledger, cluster }: Survey): string[] {
  const leaving = leavingNodes(ledger.moves, cluster.nodes);
  const nodes = cluster.pods.filter((pod) => isSurged(pod) && mustMove(pod)).flatMap(({ nodeName }) => nodeName ?? []);
  return [...new Set(nodes)].filter((node) => !leaving.has(node));
}

/**
 * Headroom is used up and members are lost without any pod going pending, and this is the look that sees every
 * pod and node. Returns the warnings of a NodePool that is short and can buy nothing, which no workflow would tell.
 */
async function wakeProvisioning(context: ClusterContext, survey: Survey): Promise<readonly string[]> {
  const { nodePools } = survey.cluster;
  const census = censusOf(survey);
  const isShort = nodePools.some((nodePool) => shortageOf(nodePool, census) > 0);
  if (!isShort && !nodePools.some(({ headroom }) => headroom)) return [];
  const { launch, warnings } = decideProvisioning(survey);
  if (launch.length > 0) await enqueue(context.ports, { cluster: context.settings.name, type: 'provision' });
  return isShort && launch.length === 0 ? warnings : [];
}
