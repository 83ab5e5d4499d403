import { sumOf } from '../collections.js';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../time.js';

const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: SECOND_MS,
  m: MINUTE_MS,
  h: HOUR_MS,
  d: DAY_MS,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)([nuµm]s|[smhd])/gy;
const LENGTH_MAX = 60;
/** The longest that Go can hold, 292 years. A longer one is as good as that, and might lead to no date. */
const DURATION_MAX_MS = 2_562_047 * HOUR_MS;

/** What Go's `time.ParseDuration` takes, less negative values. Go has no unit for days. */
export function parseGoDuration(written: string, { days = false } = {}): number | undefined {
  if (written === '0') return 0;
  if (written === '' || written.length > LENGTH_MAX || (!days && written.includes('d'))) return undefined;
  const terms = [...written.matchAll(TERM)];
  if (terms.map(([term]) => term).join('') !== written) return undefined;
  const ms = sumOf(terms, ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0));
  return Math.min(Math.round(ms), DURATION_MAX_MS);
}
