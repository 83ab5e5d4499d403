import { minBy, sumOf } from '../../model/collections.js';
import { fill, shelve } from './fill.js';
import { packGreedily } from './greedy.js';
import { Load } from './load.js';
import {
  type Contents,
  costOf,
  type Effort,
  type Item,
  type Pattern,
  type Problem,
  take,
  timesInStock,
  withStock,
} from './problem.js';
import { searchPattern } from './search.js';
import { type Column, CoverProgram } from './simplex.js';

const FOCUSES = [1, 0.5, 0];
/** A new pattern must be worth this much more than it costs. */
const MIN_GAIN = 1.001;

interface PatternColumn extends Column {
  readonly pattern: Pattern;
}

interface Share {
  readonly pattern: Pattern;
  readonly nodes: number;
}

/**
 * Column generation with rounding: find the cheapest fractional mix of node patterns, buy its whole nodes,
 * and repeat on the rest. Returns one plan for each step, completed greedily.
 */
export function packByColumns(problem: Problem, known: readonly Pattern[], effort: Effort): Pattern[][] {
  const staticCapacity = [...problem.staticCapacity];
  const bought: Pattern[] = [];
  const plans: Pattern[][] = [];
  let pool = [...new Set(known)];
  let toBeat = costOf(known);
  for (let backoff = problem; backoff.items.length > 0 && effort.steps > 0; ) {
    const share: Effort = { steps: effort.steps * 0.6 };
    effort.steps -= share.steps;
    const mix = cheapestMix(backoff, pool, share);
    effort.steps += share.steps;
    if (costOf(bought) + sumOf(mix, ({ pattern, nodes }) => pattern.bin.cost * nodes) >= toBeat / MIN_GAIN) break;
    for (const { pattern, nodes } of roundDown(mix)) {
      const contents = trim(pattern.contents, staticCapacity);
      const times = contents.size > 0 ? Math.min(nodes, timesInStock(staticCapacity, contents)) : 0;
      for (let time = 0; time < times; time++) bought.push({ bin: pattern.bin, contents });
      take(staticCapacity, contents, times);
    }
    backoff = withStock(backoff, staticCapacity);
    const tail = packGreedily(backoff, effort);
    plans.push([...bought, ...tail]);
    toBeat = Math.min(toBeat, costOf(bought) + costOf(tail));
    pool = [...mix.map(({ pattern }) => pattern), ...new Set(tail)];
  }
  return plans;
}

/** The whole nodes of a mix or, when it has none, the node that it comes closest to buying. */
function roundDown(mix: readonly Share[]): Share[] {
  const whole = mix
    .filter(({ nodes }) => nodes >= 1)
    .map(({ pattern, nodes }) => ({ pattern, nodes: Math.floor(nodes) }));
  const closest = minBy(mix, ({ nodes }) => -nodes);
  return whole.length > 0 || !closest ? whole : [{ pattern: closest.pattern, nodes: 1 }];
}

function cheapestMix(problem: Problem, pool: readonly Pattern[], effort: Effort): Share[] {
  const { items, bins, staticCapacity } = problem;
  const rowOf = new Map(items.map((item, row) => [item, row]));
  const columnOf = (pattern: Pattern): PatternColumn => ({
    pattern,
    cost: pattern.bin.cost,
    rows: [...pattern.contents.keys()].map((item) => rowOf.get(item) ?? 0),
    amounts: [...pattern.contents.values()],
  });
  const program = new CoverProgram(
    items.map(({ id }) => staticCapacity[id] ?? 0),
    items.flatMap((item) => alone(problem, item) ?? []).map(columnOf),
  );
  for (const { bin, contents } of pool) program.add(columnOf({ bin, contents: trim(contents, staticCapacity) }));

  const shelves = shelve(problem);
  const values = staticCapacity.map(() => 0);
  // Bins that gave nothing sit out until the others run dry.
  let promising = bins;
  for (let round = 0, barren = 0; barren <= FOCUSES.length && effort.steps > 0; round++) {
    program.solve(effort);
    for (const [row, { id }] of items.entries()) values[id] = program.prices[row] ?? 0;
    const options = { staticCapacity, values, focus: FOCUSES[round % FOCUSES.length] ?? 1, effort };
    const searching = barren === FOCUSES.length;
    const gainful = promising
      .flatMap((bin) =>
        searching
          ? (searchPattern(problem, bin, values, bin.cost * MIN_GAIN, effort) ?? [])
          : fill(bin, shelves, options),
      )
      .filter(({ bin, contents }) => sumOf(contents, ([{ id }, n]) => n * (values[id] ?? 0)) > bin.cost * MIN_GAIN);
    for (const pattern of gainful) program.add(columnOf(pattern));
    barren = gainful.length > 0 ? 0 : barren + Number(promising === bins);
    promising = gainful.length > 0 ? gainful.map(({ bin }) => bin) : bins;
  }
  return program.mix().map(({ column, level }) => ({ pattern: column.pattern, nodes: level }));
}

/** The cheapest way to pack an item with no other. */
function alone({ bins, staticCapacity }: Problem, item: Item): Pattern | undefined {
  const choices = bins
    .filter(({ id }) => item.allowed[id])
    .map((bin) => ({ bin, units: Math.min(new Load(bin.room).spaceFor(item), staticCapacity[item.id] ?? 0) }));
  const best = minBy(choices, ({ bin, units }) => bin.cost / units);
  return best && { bin: best.bin, contents: new Map([[item, best.units]]) };
}

function trim(contents: Contents, staticCapacity: readonly number[]): Contents {
  const trimmed = new Map<Item, number>();
  for (const [item, count] of contents) {
    const units = Math.min(count, staticCapacity[item.id] ?? 0);
    if (units > 0) trimmed.set(item, units);
  }
  return trimmed;
}
