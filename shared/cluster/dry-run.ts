import type { Move } from '../disruption/types.js';
import { unboundedLaunches } from '../fleet/ceiling.js';
import { dueChores } from '../fleet/chores.js';
import { decideConsolidation } from '../fleet/consolidation.js';
import { fleetOf } from '../fleet/fleet.js';
import { type Report, toReport } from '../fleet/plan-report.js';
import { decideProvisioning } from '../fleet/provisioning.js';
import type { Survey } from '../fleet/survey.js';
import { decideTerminations } from '../fleet/termination.js';
import { describeProblem } from '../model/parse/cluster.js';
import { spotAdvice } from '../scheduling/spot-advice.js';
import type { Reason } from '../scheduling/types.js';
import type { WorkflowType } from '../work.js';
import type { ClusterAccess } from './context.js';
import { readSurvey } from './survey.js';

type DryRun = Report & { readonly blockers: readonly string[] };

const DRY_RUNS: Readonly<Record<WorkflowType, (survey: Survey) => DryRun>> = {
  provision(survey) {
    const { cluster, market } = survey;
    const decision = decideProvisioning(survey);
    const plan = { ...decision, launch: [...decision.launch, ...decision.withheld] };
    const advice = spotAdvice(plan.launch, { cluster, market, fleet: fleetOf(survey).nodes });
    return {
      ...toReport(plan, cluster, market.catalog, [
        ...cluster.problems.map(describeProblem),
        ...advice,
        ...unboundedLaunches(plan.launch, market.ceiling !== undefined),
      ]),
      blockers: decision.blockers,
    };
  },
  consolidate(survey) {
    const { moves, withheld, stays, warnings, blockers } = decideConsolidation(survey);
    return { ...reportMoves([...moves, ...withheld], survey, stays, warnings), blockers };
  },
  housekeep(survey) {
    const chores = dueChores(survey.ledger, { ...survey, nodes: survey.cluster.nodes });
    return { ...reportMoves(decideTerminations(survey), survey, new Map(), []), chores, blockers: [] };
  },
};

/** What a workflow would decide now, as `joiner plan` prints it, and what would keep it from acting. */
export async function dryRun(access: ClusterAccess, type: WorkflowType): Promise<DryRun> {
  return DRY_RUNS[type](await readSurvey(access));
}

export function reportMoves(
  moves: readonly Move[],
  { cluster, market }: Survey,
  stays: ReadonlyMap<string, Reason>,
  warnings: readonly string[],
): Report {
  const launch = [...new Set(moves.flatMap((move) => move.launch))];
  const plan = { launch, placed: moves.flatMap(({ placed }) => placed), unschedulable: [], warnings };
  const remove = moves.flatMap(({ sources, reason }) => sources.map(({ name }) => ({ node: name, reason })));
  return toReport(plan, cluster, market.catalog, cluster.problems.map(describeProblem), { remove, stays });
}
