import type { ReportView } from '../../api/views.js';
import { sumOf } from '../../model/collections.js';
import { HOUR_MS } from '../../model/time.js';
import { spansWithin, totalOf } from '../../state/costs.js';
import type { ClusterAccess } from '../../state/io/context.js';

/** What the user nodes cost over a period, and what Joiner saved or would have. docs/plan-and-costs.md has the method. */
export async function readReport(access: ClusterAccess, fromMs: number, toMs: number): Promise<ReportView> {
  const costs = await access.costs.read();
  const spans = spansWithin(costs, fromMs, Math.min(toMs, access.nowMs()));
  return {
    from: new Date(fromMs).toISOString(),
    to: new Date(toMs).toISOString(),
    coveredHours: rounded(sumOf(spans, ({ coveredMs }) => coveredMs) / HOUR_MS),
    cost: rounded(totalOf(spans, 'cost')),
    saved: rounded(totalOf(spans, 'saved')),
    wouldHaveSaved: rounded(totalOf(spans, 'wouldHaveSaved')),
    possibleHourlySaving: rounded(costs.latest?.possible ?? 0),
    series: spans.map((span) => ({
      at: new Date(span.fromMs).toISOString(),
      hourlyCost: rounded(span.cost),
      possibleHourlySaving: rounded(span.possible),
      nodes: Math.round(span.nodes),
    })),
  };
}

/** Dollars and hours as the API gives them. */
export function rounded(amount: number): number {
  return Number(amount.toFixed(4));
}
