import fc from 'fast-check';
import { HOUR_MS as HOUR, MINUTE_MS as MINUTE } from '../../../shared/model/time.js';
import { addSample, costsSchema, credit, hourlySaved, spansWithin, totalOf } from '../../../shared/state/costs.js';

function sampled(points: [atMs: number, cost: number][]) {
  const costs = costsSchema.parse({ formatVersion: 1 });
  for (const [atMs, cost] of points) {
    addSample(costs, { atMs, cost, saved: 0, possible: 0, wouldHaveSaved: 0, nodes: 1 });
  }
  return costs;
}
const costOf = (costs, fromMs, toMs) => totalOf(spansWithin(costs, fromMs, toMs), 'cost');

it('holds a price until the next sample, and cuts it at the ends of the period', () => {
  const costs = sampled([
    [0, 6],
    [10 * MINUTE, 12],
  ]);
  expect(costOf(costs, 5 * MINUTE, 15 * MINUTE)).toBeCloseTo(0.5 + 1);
});

it('invents no cost for an outage', () => {
  const costs = sampled([
    [0, 4],
    [10 * HOUR, 4],
  ]);
  expect(costOf(costs, 0, 10 * HOUR)).toBeCloseTo(1);
});

it('keeps the total while it coarsens old samples', () => {
  const step = fc.tuple(fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 1, max: 5000 })), fc.nat(100));
  const holds = fc.property(fc.array(step, { minLength: 1, maxLength: 60, size: 'max' }), (steps) => {
    let [atMs, total] = [0, 0];
    const points = steps.map(([minutes, cost]) => {
      const point = [atMs, cost];
      atMs += minutes * MINUTE;
      total += (cost * Math.min(minutes, 15)) / 60;
      return point;
    });
    expect(costOf(sampled(points), 0, atMs)).toBeCloseTo(total);
  });
  fc.assert(holds, { seed: 1, numRuns: 40 });
});

it('stays bounded over years', () => {
  const costs = sampled(Array.from({ length: 900 }, (_, step) => [step * 18 * HOUR, 1]));
  expect(costs.spans.length).toBeLessThan(410);
});

describe('the saving', () => {
  const shrunk = sampled([
    [0, 10],
    [MINUTE, 7],
  ]);
  const creditsOf = (...savings: number[]) => {
    const ledger = {};
    for (const saving of savings) credit(ledger, saving, MINUTE);
    return ledger.credits;
  };

  it.each([
    ['is what the moves took off', [1, 2], 7, HOUR, 3],
    ['leaves out a fall that no move made', [1], 7, HOUR, 1],
    ['counts a node that came and went three times once', [3, 3, 3], 7, HOUR, 3],
    ['stops when the cluster has grown back', [3], 10, HOUR, 0],
    ['ends a day after the move', [3], 7, 24 * HOUR, 0],
  ])('%s', (_, savings, hourlyCost, nowMs, saved) => {
    expect(hourlySaved(creditsOf(...savings), shrunk, hourlyCost, nowMs)).toBe(saved);
  });
});
