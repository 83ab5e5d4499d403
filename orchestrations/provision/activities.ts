import { UNBOUND_PODS } from '../../shared/kubernetes/read.js';
import { measure } from '../../shared/metrics.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { decideProvisioning, enterProvisioning } from '../../shared/provisioning/decide.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { provisioningNotices, recordOf } from '../../shared/provisioning/notices.js';
import { SHORTAGE } from '../../shared/reporting/health.js';
import { announce } from '../../shared/state/io/announce.js';
import type { Work } from '../../shared/state/leases.js';
import type { Ledger } from '../../shared/state/ledger.js';
import { type Activity, done, wait } from '../step.js';

export const countUnboundPods: Activity<object, number> = async ({ kubernetes }) =>
  done((await kubernetes.list('Pod', UNBOUND_PODS)).length);

/** Plans nodes for the pending pods. A repeat finds them promised, and gets the same launches from the ledger. */
export const decideLaunches: Activity<object, { summary: string; work: Work }> = async (context, { workflow }) => {
  const snapshot = await readSnapshot(context);
  const decision = decideProvisioning(snapshot);
  const record = recordOf(decision, snapshot.nowMs);
  const eventful = decision.launch.length + decision.withheld.length + decision.unschedulable.length > 0;
  const enter = (ledger: Ledger): void => {
    enterProvisioning(ledger, snapshot, decision);
    if (eventful || decision.warnings.some((warning) => SHORTAGE.test(warning))) ledger.lastDecision = record;
  };
  const work = await context.ledger.commit(snapshot, enter, workflow);
  if (!work) return wait(SECOND_MS);
  measure(context, 'karpenter_scheduler_unschedulable_pods_count', decision.unschedulable.length, {});
  await announce(context, provisioningNotices(decision, snapshot));
  return done({ summary: record.summary, work });
};
