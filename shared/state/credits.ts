import { z } from 'zod';
import { sumOf } from '../model/collections.js';
import { HOUR_MS } from '../model/time.js';
import { type Costs, spansWithin } from './costs.js';

/** Nobody can say how long an idle node would have stayed without Joiner, so a move is credited for this long. */
const CREDIT_MS = 24 * HOUR_MS;

/** In the ledger: what finished moves took off the hourly price, summed by the hour in which they ended. */
export const creditsSchema = z.array(z.object({ hourMs: z.number(), hourlySaving: z.number() }));
type Credits = z.output<typeof creditsSchema>;

export function credit(ledger: { credits?: Credits }, hourlySaving: number, nowMs: number): void {
  if (hourlySaving <= 0) return;
  const hourMs = nowMs - (nowMs % HOUR_MS);
  const credits = live(ledger.credits, nowMs);
  const current = credits.find((each) => each.hourMs === hourMs);
  if (current) current.hourlySaving += hourlySaving;
  else credits.push({ hourMs, hourlySaving });
  ledger.credits = credits;
}

/** Capped by the fall from the day's highest price, so a node that is bought and removed again and again counts once. */
export function hourlySaved(credits: Credits | undefined, costs: Costs, hourlyCost: number, nowMs: number): number {
  const peak = Math.max(hourlyCost, ...spansWithin(costs, nowMs - CREDIT_MS, nowMs).map((span) => span.peak));
  const credited = sumOf(live(credits, nowMs), ({ hourlySaving }) => hourlySaving);
  return Math.min(credited, peak - hourlyCost);
}

function live(credits: Credits | undefined, nowMs: number): Credits {
  return (credits ?? []).filter(({ hourMs }) => nowMs - hourMs < CREDIT_MS);
}
