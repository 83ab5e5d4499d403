import { minBy } from '../../model/collections.js';
import { appraise } from './appraisal.js';
import { packByColumns } from './columns.js';
import { packFirstFit } from './first-fit.js';
import { packGreedily } from './greedy.js';
import { polish } from './polish.js';
import { costOf, type Effort, type Pattern, type Problem } from './problem.js';

/** The simplex method's work grows with the cube of this. */
const COLUMN_ITEMS_MAX = 300;
/** A plan this close to the ideal is not worth improving. */
const GOOD_ENOUGH = 1.01;
const FIRST_FIT_STEPS = 200_000;

/** The cheapest of several plans. The greedy one is always made; the others take effort. */
export function pack(problem: Problem, effort: Effort): Pattern[] {
  const greedy = polish(problem.bins, packGreedily(problem, { steps: 0 }));
  if (effort.steps <= 0 || costOf(greedy) <= appraise(problem).idealCost * GOOD_ENOUGH) return greedy;
  const firstFit = packFirstFit(problem, { steps: FIRST_FIT_STEPS });
  const rounded = problem.items.length <= COLUMN_ITEMS_MAX ? packByColumns(problem, greedy, effort) : [];
  const others = (firstFit ? [firstFit, ...rounded] : rounded).map((plan) => polish(problem.bins, plan));
  return minBy([greedy, ...others], costOf) ?? greedy;
}
