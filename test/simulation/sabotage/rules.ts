import { MINUTE, REPAIR_RULES } from '../facts.js';
import type { Plan } from '../plan.js';
import { answers, type Substitution, swaps } from './substitution.js';

export interface Rule {
  readonly name: string;
  readonly substitutions: readonly Substitution[];
  /** What the check that guards the rule says. */
  readonly caughtBy: RegExp;
  /** Lives that could show the breach. The search skips the others. */
  needs(plan: Plan): boolean;
}

const PROTECTION = 'shared/disruption/protection.ts';
const LEAVING = 'shared/kubernetes/leaving.ts';
const EXCLUDING =
  '{ addTaints: [DISRUPTED_TAINT], annotations: { [MOVE_ANNOTATION]: move }, labels: { [EXCLUDE_FROM_LOAD_BALANCERS]: OURS } }';
const FORCED = 'shared/disruption/forced/detect.ts';
const AVAILABILITY = 'shared/disruption/availability.ts';
const AGENT_POOL = 'shared/model/agent-pool.ts';

const strikes = ({ due }: Plan, fault: string) => due.faults.some(({ name }) => name === fault);
const changes = ({ due }: Plan, change: string) => due.changes.some(({ name }) => name === change);
const asks = ({ requests }: Plan, request: string) => requests.some(({ name }) => name === request);
const runs = ({ workloads }: Plan, pattern: RegExp) =>
  workloads.some(({ name, description }) => pattern.test(`${name}: ${description}`));
/** The NodePool that takes most pods, as text. */
const general = ({ nodePools }: Plan) => JSON.stringify(nodePools[0]);
const drifts = (plan: Plan) => strikes(plan, 'image releases') && !plan.requests.some((each) => each.leavesJoiner);
const repairsSoon = (plan: Plan) => general(plan).includes(REPAIR_RULES);
/** An outage meets a drain that `terminationGracePeriod` will force. */
const holdsADeadline = (plan: Plan) =>
  strikes(plan, 'hours without Storage') && general(plan).includes('terminationGracePeriod') && runs(plan, /^pinned/);

/** Each safety rule of the product, and how to break it. */
export const RULES: readonly Rule[] = [
  {
    name: 'NodePool budgets',
    substitutions: [answers('shared/disruption/budgets.ts', 'allowance', '99')],
    caughtBy: /broke the budget/,
    needs: (plan) => drifts(plan) && general(plan).includes('"budgets":[{"nodes":"1"}]'),
  },
  {
    name: 'Protection: pods',
    substitutions: [answers(PROTECTION, 'podProtection', 'undefined')],
    caughtBy: /protected pod/,
    needs: (plan) => drifts(plan) && runs(plan, /^pinned: 3 CPU.* none$/) && !general(plan).includes('limits'),
  },
  {
    name: 'Protection: the taint comes first',
    substitutions: [answers(LEAVING, 'taintNodes', 'false')],
    caughtBy: /which is not tainted/,
    needs: drifts,
  },
  {
    name: 'PodDisruptionBudgets',
    substitutions: [
      answers('shared/disruption/pod-budgets.ts', 'refusal', 'undefined'),
      answers('shared/kubernetes/pods.ts', 'evictPod', 'deletePod(api, pod, 30)'),
    ],
    caughtBy: /broke PodDisruptionBudget/,
    needs: (plan) => drifts(plan) && runs(plan, /"maxUnavailable":0/),
  },
  {
    name: 'Protection: run-once work',
    substitutions: [answers('shared/model/pod.ts', 'isRunOnce', "arguments[0].owner?.kind === 'Job'")],
    caughtBy: /run-once pod step/,
    needs: (plan) => changes(plan, 'a workflow step starts'),
  },
  {
    name: 'Availability',
    substitutions: [answers(AVAILABILITY, 'floorOf', '1')],
    caughtBy: /removing pod .* of ([2-9]|10) available/,
    needs: (plan) => drifts(plan) && runs(plan, /^web.* after 180 s.* none$/),
  },
  {
    name: 'Availability: load balancers',
    substitutions: [
      swaps(LEAVING, '{ addTaints: [DISRUPTED_TAINT], annotations: { [MOVE_ANNOTATION]: move } }', EXCLUDING),
    ],
    caughtBy: /excluding the node of/,
    needs: drifts,
  },
  {
    name: 'Single replicas: surge',
    substitutions: [answers('shared/disruption/surge.ts', 'surgeObstacles', "() => 'it is broken'")],
    caughtBy: /left single replica solo/,
    needs: (plan) => drifts(plan) && runs(plan, /^solo.* none$/) && !plan.hasOldRole,
  },
  {
    name: 'Single replicas: no restart for a saving',
    substitutions: [answers('shared/disruption/blockers.ts', 'acceptsDowntime', 'true')],
    caughtBy: /left single replica/,
    needs: (plan) =>
      plan.hasOldRole && runs(plan, /^solo.* none$/) && general(plan).includes('Underutilized","consolidateAfter":"0s'),
  },
  {
    name: 'Room',
    substitutions: [
      answers('shared/disruption/forced/room.ts', 'podsToPlace', '[]'),
      answers('shared/disruption/drain/checks.ts', 'lackOfRoom', 'undefined'),
    ],
    caughtBy: /with no room for it/,
    needs: (plan) => strikes(plan, 'many Nodes deleted at once'),
  },
  {
    name: 'Grace',
    substitutions: [
      swaps('orchestrations/steps/replace/evict.ts', 'Math.min(pod.spec.gracePeriodSeconds, graceMax)', '1'),
    ],
    caughtBy: /was given 1 s to stop/,
    needs: holdsADeadline,
  },
  {
    name: 'Deadlines stand still in an outage',
    substitutions: [answers('shared/disruption/drain/deadlines.ts', 'noteActive', 'undefined')],
    caughtBy: /protected pod|broke PodDisruptionBudget|available/,
    needs: holdsADeadline,
  },
  {
    name: 'Bills: dead VMs',
    substitutions: [answers('shared/disruption/forced/repair-proof.ts', 'proofFor', "'Awaited'")],
    caughtBy: /is dead and still billed/,
    needs: (plan) => strikes(plan, 'a zone lost for hours'),
  },
  {
    name: 'Bills: empty nodes',
    substitutions: [answers('shared/disruption/budgets.ts', 'allowance', '0')],
    caughtBy: /is empty and still billed/,
    needs: (plan) => changes(plan, 'all workloads shrink') && !general(plan).includes('Never","budgets'),
  },
  {
    name: 'Reasons that lift the budgets',
    substitutions: [
      answers(FORCED, 'forcedDisruptionOf', "{ node, reason: 'Evicted' }"),
      answers('shared/disruption/drain/unneeded.ts', 'whyUnneeded', 'undefined'),
    ],
    caughtBy: /as Evicted without cause/,
    needs: () => true,
  },
  {
    name: 'Repairs: the wait',
    substitutions: [answers('shared/state/repair-rules.ts', 'waitMsFor', '0')],
    caughtBy: /repaired before its time/,
    needs: (plan) => strikes(plan, 'nodes sick for good') && !repairsSoon(plan),
  },
  {
    name: 'Repairs: the 20% limit',
    substitutions: [answers('shared/state/sick-nodes.ts', 'epidemic', 'undefined')],
    caughtBy: /while over 20%/,
    needs: (plan) =>
      strikes(plan, 'epidemics') && runs(plan, /^apart/) && repairsSoon(plan) && !general(plan).includes('limits'),
  },
  {
    name: 'Repairs: a new node first',
    substitutions: [answers('shared/disruption/forced/plan.ts', 'needsSuccessor', 'false')],
    caughtBy: /before a replacement was Ready/,
    needs: (plan) => strikes(plan, 'nodes sick for good') && repairsSoon(plan) && plan.workloads.length <= 3,
  },
  {
    name: 'Bad images',
    substitutions: [
      answers('shared/upgrade/rollout.ts', 'needsCanary', 'false'),
      answers('shared/images/verdicts.ts', 'verdictOf', "'approved'"),
    ],
    caughtBy: /spread to/,
    needs: (plan) => strikes(plan, 'bad images') && plan.busyMs >= 20 * MINUTE,
  },
  {
    name: 'Reimages',
    substitutions: [answers('shared/model/node.ts', 'hasOutlivedDeletion', 'false')],
    caughtBy: /because AKS reimaged it/,
    needs: (plan) => strikes(plan, 'reimages while the app is down'),
  },
  {
    name: 'Drains',
    substitutions: [answers('shared/disruption/drain/occupants.ts', 'occupantsOf', '{ leaving: [], returned: [] }')],
    caughtBy: /undrained/,
    needs: drifts,
  },
  {
    name: 'Counts',
    substitutions: [
      swaps('shared/provider/agent-pools/io/scale-up.ts', 'Math.max(0, order.nodes - brought)', '(pool ? -1 : 1)'),
    ],
    caughtBy: /below its \d+ machines/,
    needs: (plan) => changes(plan, 'all workloads grow'),
  },
  {
    name: 'Limits',
    substitutions: [answers('shared/scheduling/offerings/budget.ts', 'checkLimits', 'undefined')],
    caughtBy: /over its limit/,
    needs: (plan) => /"limits":\{"cpu":"(\d|1[0-2])"/.test(general(plan)),
  },
  {
    name: 'Foreign pools',
    substitutions: [answers(AGENT_POOL, 'ownerOf', "'joiner'")],
    caughtBy: /foreign (node|pool)/,
    needs: () => true,
  },
  {
    name: 'Requests',
    substitutions: [
      swaps(
        'shared/disruption/io/requested.ts',
        '{ ...input, cluster, holds, managed: nodes, isRequested: true }',
        '{ ...input, cluster, holds, isRequested: true }',
      ),
    ],
    caughtBy: /as Migrated without cause/,
    needs: (plan) => asks(plan, 'adopt-pool'),
  },
  {
    name: 'Modes',
    substitutions: [answers('shared/state/modes.ts', 'refusal', 'undefined')],
    caughtBy: /in mode (observe|provision-only)/,
    needs: (plan) => asks(plan, 'mode observe') && general(plan).includes('"expireAfter":"12m"'),
  },
  {
    name: 'A clean cluster',
    substitutions: [answers('shared/provider/agent-pools/io/chores.ts', 'deletePool', 'undefined')],
    caughtBy: /never settled: pool \w+ is empty/,
    needs: (plan) => drifts(plan) && plan.workloads.length <= 2,
  },
];
