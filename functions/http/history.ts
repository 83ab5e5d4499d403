import type { HttpResponseInit } from '@azure/functions';
import type { z } from 'zod';
import { DAY_MS } from '../../shared/model/time.js';
import { readReport } from '../../shared/reporting/io/savings.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { BadCursor, type Change, readDecisions, recordChange } from '../../shared/state/io/history.js';
import { problem } from './problem.js';
import type { decisionsQuery, reportQuery } from './requests.js';
import type { Call } from './route.js';

const REPORT_DAYS_MAX = 400;

export async function listDecisions(
  context: ClusterContext,
  { query }: Call<z.output<typeof decisionsQuery>>,
): Promise<HttpResponseInit> {
  try {
    return { jsonBody: await readDecisions(context, query) };
  } catch (error) {
    if (error instanceof BadCursor) return problem(400, error.message);
    throw error;
  }
}

export async function getReport(
  context: ClusterContext,
  { query }: Call<z.output<typeof reportQuery>>,
): Promise<HttpResponseInit> {
  const { to: toMs = context.ports.clock.nowMs(), from: fromMs = toMs - DAY_MS } = query;
  if (fromMs >= toMs) return problem(400, `from: expected a time before ${new Date(toMs).toISOString()}`);
  if (toMs - fromMs > REPORT_DAYS_MAX * DAY_MS) return problem(400, `A report covers at most ${REPORT_DAYS_MAX} days.`);
  return { jsonBody: await readReport(context, fromMs, toMs) };
}

/** Follows every change that a request makes. */
export function noteChange(context: ClusterContext, { requestedBy, reads }: Call, change: Change): Promise<void> {
  reads.forget();
  return recordChange(context, { ...change, requestedBy });
}
