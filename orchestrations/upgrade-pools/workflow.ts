import { z } from 'zod';
import type { FreshPool } from '../../shared/azure/agent-pools.js';
import { aksUpgradeUnderWay } from '../../shared/images/aks-upgrades.js';
import { verdictOf } from '../../shared/images/verdicts.js';
import { type AgentPool, hasFailed, isBusy, ownerOf, POOLS_PER_CLUSTER_MAX } from '../../shared/model/agent-pool.js';
import { compareImages } from '../../shared/model/image-names.js';
import { SECOND_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { reportMoves } from '../../shared/reporting/io/dry-run.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { agentPoolName, type StepResult, type Workflow, type WorkflowDefinition } from '../workflow/definition.js';

const POLL_MS = 30 * SECOND_MS;

const options = z.strictObject({
  pools: z
    .array(agentPoolName)
    .min(1)
    .max(POOLS_PER_CLUSTER_MAX)
    .transform((names) => [...new Set(names)]),
  /** Upgrades even to a rejected image. */
  force: z.boolean().default(false),
});

const outcome = z.object({ agentPool: z.string(), from: z.string().optional(), to: z.string().optional() });

const state = z.object({
  finished: z.array(outcome).default([]),
  /** The pool whose upgrade AKS has accepted. */
  started: outcome.optional(),
});

type Options = z.output<typeof options>;
type Outcome = z.output<typeof outcome>;
type PoolsWorkflow = Workflow<Options, z.output<typeof state>>;

/** AKS's own image upgrade, for one named pool after another. It is the operator's request, so any mode starts it. */
export const upgradePools: WorkflowDefinition<Options, z.output<typeof state>> = {
  options,
  state,

  async dryRun(context, wanted) {
    const snapshot = await readSnapshot(context);
    const plans = await planAll(context, snapshot.pools, wanted);
    return {
      ...reportMoves([], snapshot, new Map(), []),
      agentPools: plans.map(({ blocker: _, ...plan }) => plan),
      blockers: plans.flatMap(({ blocker }) => blocker ?? []),
    };
  },

  async refusals(context, wanted) {
    return (await planAll(context, await context.pools.list(), wanted)).flatMap(({ blocker }) => blocker ?? []);
  },

  async advance(context, workflow) {
    const { finished, started } = workflow.state;
    const name = workflow.options.pools.find((each) => !finished.some(({ agentPool }) => agentPool === each));
    if (name === undefined) return { end: 'succeeded', result: { agentPools: finished } };
    // Aborting would leave a pool half upgraded, so AKS finishes the one that it has begun.
    if (workflow.cancelling) return { end: 'cancelled', result: { agentPools: finished } };

    const pool = await context.pools.get(name);
    if (!pool) return failed(workflow, `agent pool ${name} does not exist`);
    if (isBusy(pool)) return waiting(workflow, `Agent pool ${name} is ${pool.state}`);
    if (started?.agentPool !== name) return begin(context, workflow, pool);
    if (!hasFailed(pool)) return finish(workflow, { ...started, to: pool.image });
    const cause = pool.error?.message ?? `it is ${pool.state}`;
    return failed(workflow, `AKS could not upgrade agent pool ${name}: ${cause}`);
  },
};

async function begin(context: ClusterContext, workflow: PoolsWorkflow, pool: FreshPool): Promise<StepResult> {
  const other = aksUpgradeUnderWay({
    managedCluster: await context.managedCluster(),
    pools: await context.pools.list(),
  });
  const cause = other ?? (await workflow.hold());
  if (cause) return waiting(workflow, `Waiting, because ${cause}`);
  const { blocker, ...plan } = await planOne(context, pool.name, pool, workflow.options);
  if (blocker) return failed(workflow, blocker);
  // A failed upgrade leaves the pool's image at its goal, with nodes still behind.
  if (plan.from === plan.to && !hasFailed(pool)) return finish(workflow, plan);

  const result = await context.pools.upgradeImage(pool);
  if (result.kind === 'Refused')
    return failed(workflow, `AKS refused to upgrade agent pool ${pool.name}: ${result.failure.message}`);
  if (result.kind === 'Conflict') return waiting(workflow, `Agent pool ${pool.name} is locked`);
  await workflow.set({ started: plan });
  return waiting(workflow, `AKS is upgrading agent pool ${pool.name}`);
}

type Plan = Outcome & { readonly blocker?: string };

async function planAll(context: ClusterContext, pools: readonly AgentPool[], wanted: Options): Promise<Plan[]> {
  const plans: Plan[] = [];
  for (const name of wanted.pools) {
    const pool = pools.find((each) => each.name === name);
    plans.push(await planOne(context, name, pool, wanted));
  }
  return plans;
}

async function planOne(
  context: ClusterContext,
  agentPool: string,
  pool: AgentPool | undefined,
  { force }: Options,
): Promise<Plan> {
  const blocked = (why: string): Plan => ({ agentPool, from: pool?.image, blocker: `agent pool ${agentPool} ${why}` });
  if (!pool) return blocked('does not exist');
  if (ownerOf(pool) === context.installation)
    return blocked("is Joiner's own, and the workflow upgrade replaces its nodes");
  if (pool.stopped) return blocked('is stopped');
  const latest = await context.pools.latestImage(agentPool);
  const from = pool.image;
  if (!latest || (from && compareImages(from, latest) >= 0)) return { agentPool, from, to: from };
  if (force || verdictOf(latest, await context.images.read()) !== 'rejected') return { agentPool, from, to: latest };
  return blocked(`would get ${latest}, a rejected release (set force to upgrade anyway)`);
}

async function finish(workflow: PoolsWorkflow, done: Outcome): Promise<StepResult> {
  await workflow.save(({ finished }) => {
    if (!finished.some(({ agentPool }) => agentPool === done.agentPool)) finished.push(done);
  });
  return waiting(workflow, `Agent pool ${done.agentPool} runs ${done.to}`, SECOND_MS);
}

function waiting({ state, options }: PoolsWorkflow, message: string, waitMs = POLL_MS): StepResult {
  const progress = { phase: 'Upgrading', message, done: state.finished.length, total: options.pools.length };
  return { progress, waitMs };
}

function failed({ state: { finished } }: PoolsWorkflow, error: string): StepResult {
  return { end: 'failed', error, result: { agentPools: finished } };
}
