import { minBy, sumOf } from '../../shared/model/collections.js';
import { fits, shareOf, type Vector } from '../../shared/scheduling/packing/problem.js';
import { type Column, CoverProgram } from '../../shared/scheduling/packing/simplex.js';
import { demandOf, type Size, worthBuying } from './job.js';
import type { Service } from './workloads.js';

const BRANCHES_PER_SIZE = 50_000;
const BRANCHES_MAX = 10_000_000;
const PROHIBITIVE = 1e9;

interface Shape {
  readonly row: number;
  readonly demand: Vector;
  readonly count: number;
}

/**
 * No fleet that holds these pods costs less. Give each pod any value: if no node can hold more than `r`
 * times its price in value, every fleet costs at least the total value over `r`. Linear programs only
 * propose the values, so an error in them can loosen the bound but never break it.
 */
export function lowerBound(
  services: readonly Service[],
  cheapestFirst: readonly Size[],
  branchesMax = BRANCHES_MAX,
): number {
  const sizes = worthBuying(cheapestFirst);
  const shapes = services.map((service, row) => ({ row, demand: demandOf(service), count: service.replicas }));
  return Math.max(byResources(shapes, sizes), byPatterns(shapes, sizes, branchesMax));
}

/**
 * Values a pod by its resources, as if it could be split across nodes. Tight for small pods.
 * The last row counts nodes: a fleet has a whole number of them, so the fewest that could do is rounded up.
 */
function byResources(shapes: readonly Shape[], sizes: readonly Size[]): number {
  const needs = [0, 1, 2].map((d) => sumOf(shapes, ({ demand, count }) => count * (demand[d] ?? 0)));
  const fewestNodes = needs.map((need, d) => Math.ceil(need / Math.max(...sizes.map(({ room }) => room[d] ?? 0))));
  const totals = [...needs, Math.max(...fewestNodes)];
  const rows = [...totals.keys()];
  const columns = sizes.map(({ hourlyCost, room }) => ({
    cost: hourlyCost,
    rows,
    amounts: totals.map((total, d) => (total > 0 ? (room[d] ?? 1) / total : 1)),
  }));
  const program = new CoverProgram<Column>(
    totals.map((total) => Number(total > 0)),
    rows.map((row) => ({ cost: PROHIBITIVE, rows: [row], amounts: [1] })),
  );
  for (const column of columns) program.add(column);
  program.solve({ steps: 1e6 });
  const values = [...program.prices].map((price, d) => (totals[d] ? Math.max(0, price) : 0));
  const ratios = columns.map(({ cost, amounts }) => sumOf(rows, (d) => (amounts[d] ?? 0) * (values[d] ?? 0)) / cost);
  return sumOf(values, Number) / Math.max(...ratios);
}

/** Values a pod by column generation over nodes of whole pods. Tight for large pods. */
function byPatterns(shapes: readonly Shape[], sizes: readonly Size[], branchesMax: number): number {
  const alone = ({ row, demand }: Shape): Column => {
    const home = minBy(sizes, ({ room, hourlyCost }) => (fits(demand, room) ? hourlyCost : Infinity));
    return { cost: home?.hourlyCost ?? PROHIBITIVE, rows: [row], amounts: [1] };
  };
  const program = new CoverProgram(
    shapes.map(({ count }) => count),
    shapes.map(alone),
  );
  let bound = 0;
  for (let branches = 0, improving = true; improving && branches < branchesMax; ) {
    program.solve({ steps: 1e8 });
    const worthOf = ({ row }: Shape) => Math.max(0, program.prices[row] ?? 0);
    let ratio = 1;
    improving = false;
    for (const size of sizes) {
      const found = richestNode(size, shapes, worthOf);
      branches += found.branches;
      ratio = Math.max(ratio, found.ceiling / size.hourlyCost);
      if (found.column) program.add(found.column);
      improving ||= found.column !== undefined;
    }
    bound = Math.max(bound, sumOf(shapes, (shape) => shape.count * worthOf(shape)) / ratio);
  }
  return bound;
}

/** Branch and bound. `ceiling` is at least the value of any node of this size, even when the search is cut short. */
function richestNode({ room, hourlyCost }: Size, shapes: readonly Shape[], worthOf: (shape: Shape) => number) {
  const candidates = shapes
    .filter((shape) => worthOf(shape) > 0 && fits(shape.demand, room))
    .sort((a, b) => worthOf(b) / shareOf(b.demand, room) - worthOf(a) / shareOf(a.demand, room));
  // From each candidate on, the most value that one unit of each resource can bring.
  const yields: number[][] = [];
  for (const shape of candidates.toReversed()) {
    yields.unshift(shape.demand.map((amount, d) => Math.max(worthOf(shape) / amount, yields[0]?.[d] ?? 0)));
  }
  const counts = candidates.map(() => 0);
  let best = hourlyCost * 1.0001;
  let unexplored = 0;
  let richest: number[] = [];
  let branches = 0;
  const branch = (at: number, cpu: number, memory: number, pods: number, worth: number): void => {
    branches++;
    if (worth > best) [best, richest] = [worth, counts.slice(0, at)];
    const shape = candidates[at];
    const rates = yields[at];
    if (!shape || !rates) return;
    const hope = worth + Math.min(most(cpu, rates[0]), most(memory, rates[1]), most(pods, rates[2]));
    if (hope <= best) return;
    if (branches > BRANCHES_PER_SIZE) {
      unexplored = Math.max(unexplored, hope);
      return;
    }
    const [podCpu, podMemory] = [shape.demand[0] ?? 0, shape.demand[1] ?? 0];
    const space = Math.min(shape.count, pods, podCpu ? cpu / podCpu : pods, podMemory ? memory / podMemory : pods);
    for (let n = Math.floor(space); n >= 0; n--) {
      counts[at] = n;
      branch(at + 1, cpu - n * podCpu, memory - n * podMemory, pods - n, worth + n * worthOf(shape));
    }
  };
  branch(0, room[0] ?? 0, room[1] ?? 0, room[2] ?? 0, 0);
  const rows = candidates.filter((_, at) => richest[at]).map(({ row }) => row);
  const column = rows.length > 0 ? { cost: hourlyCost, rows, amounts: richest.filter(Boolean) } : undefined;
  return { ceiling: Math.max(best, unexplored), column, branches };
}

/** A pod that asks for none of a resource is not limited by it, even when none is left. */
function most(left: number, valuePerUnit = 0): number {
  return valuePerUnit === Infinity ? Infinity : left * valuePerUnit;
}
