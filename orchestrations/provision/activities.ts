import { measure } from '../../shared/metrics.js';
import { warnIn } from '../../shared/model/errors.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { decideProvisioning, enterProvisioning } from '../../shared/provisioning/decide.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { provisioningNotices, recordOf } from '../../shared/provisioning/notices.js';
import { SHORTAGE } from '../../shared/reporting/health.js';
import { announce } from '../../shared/state/io/announce.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Work } from '../../shared/state/leases.js';
import type { Ledger } from '../../shared/state/ledger.js';
import type { Call } from '../step.js';
import { type Activity, done, wait } from '../step.js';
import { requestNodes } from '../steps/launch/activities.js';
import { BATCH_IDLE_MS } from './orchestrator.js';
import { countUnbound } from './settle.js';

/** After this the launches' own steps take over, so that a slow request holds up no other's nodes. */
const REQUEST_WAIT_MAX_MS = 10 * SECOND_MS;

/** A timer of a second may fire at once, so this waits out the rest. */
export const countUnboundPods: Activity<{ notBeforeMs?: number }, number> = async (context, { notBeforeMs = 0 }) => {
  await context.ports.clock.sleep(Math.min(BATCH_IDLE_MS, Math.max(0, notBeforeMs - context.nowMs())));
  return done(await countUnbound(context));
};

/** Plans nodes for the pending pods. A repeat finds them promised, and gets the same launches from the ledger. */
export const decideLaunches: Activity<object, { summary: string; work: Work }> = async (context, call) => {
  const snapshot = await readSnapshot(context);
  const decision = decideProvisioning(snapshot);
  const record = recordOf(decision, snapshot.nowMs);
  const eventful = decision.launch.length + decision.withheld.length + decision.unschedulable.length > 0;
  const enter = (ledger: Ledger): void => {
    enterProvisioning(ledger, snapshot, decision);
    if (eventful || decision.warnings.some((warning) => SHORTAGE.test(warning))) ledger.lastDecision = record;
  };
  const work = await context.ledger.commit(snapshot, enter, call.workflow);
  if (!work) return wait(SECOND_MS);
  measure(context, 'karpenter_scheduler_unschedulable_pods_count', decision.unschedulable.length, {});
  await Promise.all([requestAtOnce(context, call, work), announce(context, provisioningNotices(decision, snapshot))]);
  return done({ summary: record.summary, work });
};

/** Asks Azure from this step, which saves three trips through Durable's queues. A launch repeats what fails here. */
async function requestAtOnce(context: ClusterContext, call: Call, { launchIds }: Work): Promise<void> {
  const requests = launchIds.map((launchId) => requestNodes(context, { ...call, launchId }).catch(warnIn(context.log)));
  await Promise.race([Promise.all(requests), context.ports.clock.sleep(REQUEST_WAIT_MAX_MS)]);
}
