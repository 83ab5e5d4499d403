import type { VmSize } from '../../catalog/types.js';
import { inflated } from '../../disruption/simulation/stand-ins.js';
import { groupBy, minBy } from '../../model/collections.js';
import type { Pod } from '../../model/pod.js';
import { costOf, quotaAfter } from '../../scheduling/after-buying.js';
import { Planner } from '../../scheduling/planner.js';
import { needsGpu } from '../../scheduling/rules/gpu.js';
import type { Placement, Plan } from '../../scheduling/types.js';
import type { FixedPools } from './pools.js';
import type { FixedInput } from './templates.js';

/** What fewer pools may cost, against the cheapest mix of sizes. */
const TIDINESS_PREMIUM = 1.15;
const SIZE_ATTEMPTS_MAX = 12;
const ATTEMPT_EFFORT = 100_000;

export interface Need {
  readonly pods: readonly Pod[];
  /** Other pods, and the room that they have taken. */
  readonly landed: readonly Placement[];
  readonly marginPercent: number;
}

type Solve = (pods: readonly Pod[], sizes?: readonly VmSize[]) => Plan;

/** Nodes for the pods, beyond those that `pools` has been given. The plan's pods have the margin in their requests. */
export function purchase(input: FixedInput, pools: FixedPools, { pods, landed, marginPercent }: Need): Plan {
  const solve = solver(input, pools, landed);
  const { padded, plan } = withMargin(pods, marginPercent, solve);
  const kept = pools.sizes;
  const existing = input.snapshot.market.catalog.sizes.filter(({ name }) => kept.has(name.toLowerCase()));
  return withFewSizes(plan, existing, (sizes) => solve(padded, sizes));
}

function solver(
  { snapshot: { market }, cluster, fleet }: FixedInput,
  pools: FixedPools,
  landed: Need['landed'],
): Solve {
  const bought = pools.additions.map(({ planned }) => planned);
  const quota = quotaAfter(bought, market.catalog.quota);
  const settled = [...cluster.pods, ...landed.map(({ pod, node }) => ({ ...pod, nodeName: node }))];
  return (pods, sizes) =>
    new Planner({
      cluster: { ...cluster, pods: [...settled, ...pods] },
      fleet: [...fleet, ...pools.additions.map(({ node }) => node)],
      market: { ...market, catalog: { ...market.catalog, quota, sizes: sizes ?? market.catalog.sizes } },
      agentPools: pools.room(),
      skipsZoneSpread: true,
    }).solve(pods, { effort: sizes && ATTEMPT_EFFORT });
}

/** The margin gives way to a home for every pod: first for the pods that it makes too large, then for all. */
function withMargin(pods: readonly Pod[], percent: number, solve: Solve): { padded: readonly Pod[]; plan: Plan } {
  const factor = 1 + percent / 100;
  const larger = inflated(pods, { cpu: factor, memory: factor });
  const attempt = (exempt: (pod: Pod) => boolean): { padded: Pod[]; plan: Plan } => {
    // GPUs decide what a GPU node holds, so a margin would only buy a dearer size.
    const padded = pods.map((pod, at) => (exempt(pod) || needsGpu(pod.spec) ? pod : (larger[at] ?? pod)));
    return { padded, plan: solve(padded) };
  };
  const whole = attempt(() => false);
  if (percent === 0 || whole.plan.unschedulable.length === 0) return whole;
  const refused = homelessIn(whole.plan);
  // `whole` loses a tie, since its reasons quote requests that no pod has.
  const attempts = [attempt(({ uid }) => refused.has(uid)), attempt(() => true), whole];
  const best = minBy(attempts, ({ plan }) => plan.unschedulable.length) ?? whole;
  if (best.plan.unschedulable.length === refused.size) return best;
  const warning = `Sizes, quota or pool slots do not allow the margin of ${percent}% for every pod`;
  return { ...best, plan: { ...best.plan, warnings: [...best.plan.warnings, warning] } };
}

/** Drops one size after another, the least used first, while the cost stays close. `existing` ones need no pool. */
function withFewSizes(cheapest: Plan, existing: readonly VmSize[], solve: (sizes: VmSize[]) => Plan): Plan {
  const homeless = homelessIn(cheapest);
  const needed = new Set(existing);
  let best = cheapest;
  for (let attempts = 0; attempts < SIZE_ATTEMPTS_MAX; attempts++) {
    const used = groupBy(best.launch, ({ offering }) => offering.size);
    const open = [...used].filter(([size]) => !needed.has(size));
    const [dropped] = minBy(open, ([, nodes]) => costOf(nodes)) ?? [];
    if (!dropped) break;
    const plan = solve([...new Set([...existing, ...used.keys()])].filter((size) => size !== dropped));
    const housesAsMany = plan.unschedulable.every(({ pod }) => homeless.has(pod.uid));
    if (housesAsMany && costOf(plan.launch) <= TIDINESS_PREMIUM * costOf(cheapest.launch)) best = plan;
    else needed.add(dropped);
  }
  // What the planner says of a catalog cut down to a few sizes would mislead.
  const left = homelessIn(best);
  const unschedulable = cheapest.unschedulable.filter(({ pod }) => left.has(pod.uid));
  return { ...best, unschedulable, warnings: cheapest.warnings };
}

export function homelessIn({ unschedulable }: Plan): Set<string> {
  return new Set(unschedulable.map(({ pod }) => pod.uid));
}
