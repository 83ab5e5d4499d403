import type { RecentSetback } from '../../shared/catalog/types.js';
import { LABEL } from '../../shared/model/labels.js';
import type { Plan } from '../../shared/scheduling/types.js';
import { aSize } from './catalog.js';
import { aDeployment, aNodePool } from './objects.js';
import { isIn, SPOT_TOLERATION } from './scheduling.js';

export const MINUTE = 60_000;
export const SPOT_ONLY = isIn(LABEL.capacityType, 'spot');
export const ON_DEMAND_ONLY = isIn(LABEL.capacityType, 'on-demand');
export const TOLERANT = { tolerations: [SPOT_TOLERATION] };

/** Four vCPUs in a quota family of its own, with a free OS disk, at four times the price on demand. */
export const aTwin = (series: string, spot: number, fields = {}) =>
  aSize({
    name: `Standard_D4${series}_v5`,
    quotaFamily: series,
    ephemeralOsDiskBytes: [2 ** 38],
    prices: { spot, 'on-demand': spot * 4 },
    ...fields,
  });

/** Each pod fills a node of four vCPUs. */
export const batch = (replicas: number, more = {}) => aDeployment({ replicas, cpu: 3, ...TOLERANT, ...more });

export const poolWith = (settings: Record<string, string>, requirements: ReturnType<typeof isIn>[] = []) =>
  aNodePool({
    requirements,
    annotations: Object.fromEntries(Object.entries(settings).map(([name, value]) => [`joiner/${name}`, value])),
    spec: { disruption: { budgets: [{ nodes: '100%' }] } },
  });

export const aSetback = (fields: Partial<RecentSetback> = {}): RecentSetback => ({
  kind: 'Evicted',
  size: 'Standard_D4s_v5',
  zone: 'eastus-1',
  capacityType: 'spot',
  ageMs: 0,
  ...fields,
});

export function tally({ launch }: Pick<Plan, 'launch'>, label: string = LABEL.instanceType) {
  const counts: Record<string, number> = {};
  for (const { offering } of launch) counts[offering.labels[label]!] = (counts[offering.labels[label]!] ?? 0) + 1;
  return counts;
}
