import { UNBOUND_PODS } from '../../shared/kubernetes/read.js';
import { measure } from '../../shared/metrics.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { commitProvisioning, decideProvisioning } from '../../shared/provisioning/decide.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { provisioningNotices, recordOf } from '../../shared/provisioning/notices.js';
import { SHORTAGE } from '../../shared/reporting/health.js';
import { announce } from '../../shared/state/io/announce.js';
import { adoptWork, type Work } from '../../shared/state/leases.js';
import { type Activity, done, wait } from '../step.js';

export const countUnboundPods: Activity<object, number> = async ({ kubernetes }) =>
  done((await kubernetes.list('Pod', UNBOUND_PODS)).length);

interface Decided {
  readonly summary: string;
  readonly work: Work;
}

/** A repeat finds the pods already promised, and gets the first run's launches from the ledger. */
export const decideLaunches: Activity<object, Decided> = async (context, { workflow }) => {
  const snapshot = await readSnapshot(context);
  const decision = decideProvisioning(snapshot);
  const record = recordOf(decision, snapshot.nowMs);
  const work = await context.ledger.change((ledger) => {
    if (!commitProvisioning(ledger, snapshot, decision)) return undefined;
    const eventful = decision.launch.length + decision.withheld.length + decision.unschedulable.length > 0;
    if (eventful || decision.warnings.some((warning) => SHORTAGE.test(warning))) ledger.lastDecision = record;
    return adoptWork(ledger, workflow, snapshot.nowMs);
  });
  if (!work) return wait(SECOND_MS);
  measure(context, 'karpenter_scheduler_unschedulable_pods_count', decision.unschedulable.length, {});
  await announce(context, provisioningNotices(decision, snapshot));
  return done({ summary: record.summary, work });
};
