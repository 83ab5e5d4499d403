import { decideMoves } from '../../shared/disruption/consolidation/moves.js';
import type { DisruptionInput } from '../../shared/disruption/types.js';
import { sumOf } from '../../shared/model/collections.js';
import type { DisruptionBudget } from '../../shared/model/node-pool.js';
import type { Pod } from '../../shared/model/pod.js';
import { mustMove } from '../../shared/model/pod.js';
import { plan } from '../../shared/scheduling/planner.js';
import type { PlanInput } from '../../shared/scheduling/types.js';
import { fleetCost, provisioned, sampleOf, settle, withNodePools, withoutPods } from '../support/disruption.js';
import { costOf } from '../support/scheduling.js';
import { planInputOf } from './job.js';
import type { Bench } from './sections.js';
import { percent } from './terminal.js';
import { type Data, plainPods, type Service } from './workloads.js';

const SMALL_PODS = 300;
const REMOVED_SHARE = 0.7;
const BUDGETS: Record<string, DisruptionBudget['nodes']> = { '10%': { percent: 10 }, '1': { count: 1 } };
const LARGE_PODS = 33_000;

/** Plans a workload, removes most of its pods at random and consolidates until no move is left. */
export function* consolidation({ data, seeds }: Bench) {
  const workloads = Object.entries(data.workloads).filter(([name]) => /^(microservices|small)/.test(name));
  for (const [name, services] of workloads) {
    const whole = inputFor(data, services);
    for (const count of whole.pods.length > 1000 ? [whole.pods.length] : [SMALL_PODS, whole.pods.length]) {
      for (const [budget, nodes] of Object.entries(BUDGETS)) {
        const runs = Array.from({ length: seeds }, (_, seed) => shrink(whole, count, nodes, seed + 1));
        const mean = (key: keyof (typeof runs)[number]) => sumOf(runs, (run) => run[key]) / runs.length;
        const overs = runs.map(({ settled, fresh }) => settled / fresh - 1);
        yield {
          Workload: name,
          Pods: count,
          Budget: budget,
          'Before $/h': mean('before').toFixed(2),
          'Settled $/h': mean('settled').toFixed(2),
          'Fresh $/h': mean('fresh').toFixed(2),
          'Over fresh, mean': percent(sumOf(overs, Number) / overs.length),
          'Over fresh, worst': percent(Math.max(...overs)),
          'Evictions a pod': mean('evictions').toFixed(2),
          Decisions: mean('decisions').toFixed(0),
        };
      }
    }
  }
}

/** Times one decision. Sizes are capped, so that the microservices need just over 1,000 nodes. */
export function* decision({ data }: Bench) {
  const services = data.workloads['microservices-10k'] ?? plainPods(10_000);
  const fleets = {
    loose: () => withoutPods(onSmallNodes(data, services, 2 * LARGE_PODS, 16), 0.5, 1),
    settled: () => settle(onSmallNodes(data, services, LARGE_PODS, 8)).after,
    'small, settled': () => settle(provisioned(some(inputFor(data, services), SMALL_PODS, 1))).after,
  };
  for (const [name, build] of Object.entries(fleets)) {
    const input = build();
    const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
    const { moves } = decideMoves(input);
    const [wallMs, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
    yield {
      Fleet: name,
      Nodes: input.fleet.length,
      Pods: input.cluster.pods.filter(mustMove).length,
      Moves: moves.length,
      's (CPU)': `${(wallMs / 1000).toFixed(2)} (${((user + system) / 1e6).toFixed(2)})`,
    };
  }
}

function shrink(whole: PlanInput, count: number, nodes: DisruptionBudget['nodes'], seed: number) {
  const full = withNodePools(provisioned(some(whole, count, seed)), { budgets: [{ nodes }] });
  const loose = withoutPods(full, REMOVED_SHARE, seed);
  const { after, decisions } = settle(loose);
  const pods = loose.cluster.pods.filter(mustMove).map((pod): Pod => ({ ...pod, nodeName: undefined }));
  const evicted = decisions.flat().flatMap(({ placed, launch }) => [...placed, ...launch.flatMap((node) => node.pods)]);
  return {
    before: fleetCost(loose),
    settled: fleetCost(after),
    fresh: costOf(plan({ ...whole, pods, cluster: { ...whole.cluster, pods } })),
    evictions: evicted.length / pods.length,
    decisions: decisions.length,
  };
}

function onSmallNodes(data: Data, services: readonly Service[], count: number, vCpus: number): DisruptionInput {
  const copies = Math.ceil(count / sumOf(services, ({ replicas }) => replicas));
  const input = some(inputFor(data, Array.from({ length: copies }, () => services).flat()), count, 1);
  const { catalog } = input.market;
  const market = {
    ...input.market,
    catalog: { ...catalog, sizes: catalog.sizes.filter((size) => size.vCpus <= vCpus) },
  };
  return provisioned({ ...input, market });
}

function inputFor({ catalog, daemons }: Data, services: readonly Service[]): PlanInput {
  return planInputOf({ catalog, daemons, services, families: ['D'] });
}

function some(input: PlanInput, count: number, seed: number): PlanInput {
  const pods = sampleOf(input.pods, count, seed);
  return { ...input, pods, cluster: { ...input.cluster, pods } };
}
