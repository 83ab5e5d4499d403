import { spendQuota } from '../catalog/quota.js';
import type { Catalog, Quota } from '../catalog/types.js';
import { costCeilingOf } from '../fleet/ceiling.js';
import { pinRests } from '../fleet/images/sources.js';
import type { Launch, Ledger } from '../fleet/ledger.js';
import { restsForUselessNodes } from '../fleet/promises.js';
import { rebuildLedger } from '../fleet/rebuild.js';
import { zoneBackoffs, zoneOutages } from '../fleet/repair/outages.js';
import { recentSetbacks } from '../fleet/spot.js';
import type { Survey } from '../fleet/survey.js';
import { readCluster } from '../kubernetes/read.js';
import { downZones } from '../scheduling/stock/outages.js';
import type { ClusterAccess } from './context.js';
import { readAuthority } from './gate.js';

/**
 * Reads the ledger, then Azure, then Nodes, then pods, so that a node in transit is seen at least once.
 * `recent` pools save a scarce read, and will do for a look that commits no decision. `followed` also saves
 * the list of pods, for the timers.
 */
export async function readSurvey(
  access: ClusterAccess,
  age: 'fresh' | 'recent' | 'followed' = 'fresh',
): Promise<Survey> {
  const ledger = await access.ledger.read();
  const images = await access.images.read();
  const managedCluster = await access.managedCluster();
  const pools = age === 'fresh' ? await access.pools.list() : managedCluster.pools;
  const { catalog, quotaReadAtMs, warnings } = await access.catalog.read(
    access.settings.subscriptionId,
    managedCluster.region,
  );
  const authority = await readAuthority(access);
  const cluster = await (age === 'followed' ? access.wholeCluster.catchUp() : access.wholeCluster.read());
  const uncounted = ledger.launches.filter(({ request }) => (request?.acceptedAtMs ?? Infinity) >= quotaReadAtMs);
  const nowMs = access.ports.clock.nowMs();
  const { installation } = access;
  const unpinned = pinRests({ images, pools, managedCluster, cluster, installation, nowMs, market: { catalog } });
  const outages = zoneOutages(ledger, cluster.nodes, nowMs);
  const market = {
    catalog: { ...catalog, quota: quotaAfter(uncounted, catalog) },
    traits: managedCluster.traits,
    learned: ledger.learned,
    rests: [
      ...ledger.rests,
      ...restsForUselessNodes({ ledger, cluster, nowMs }),
      ...zoneBackoffs(ledger, outages, nowMs),
      ...unpinned,
    ],
    avoidedZones: new Set([...outages, ...downZones(cluster.nodes, nowMs)]),
    setbacks: recentSetbacks(ledger, nowMs),
  };
  const survey: Survey = {
    nowMs,
    installation,
    ledger,
    images,
    managedCluster,
    pools,
    cluster,
    market,
    authority,
    warnings,
  };
  const { maxHourlyCost } = access.settings;
  if (typeof maxHourlyCost !== 'number') return survey;
  return { ...survey, market: { ...market, ceiling: costCeilingOf(maxHourlyCost, survey) } };
}

export async function recoverLedger(access: ClusterAccess): Promise<Ledger> {
  const { region, traits } = await access.managedCluster();
  const pools = await access.pools.list();
  const { catalog } = await access.catalog.read(access.settings.subscriptionId, region);
  const cluster = await readCluster(access.kubernetes, { Node: {}, NodePool: {}, AKSNodeClass: {} });
  const market = { catalog, traits, learned: {}, rests: [] };
  return rebuildLedger({
    nowMs: access.ports.clock.nowMs(),
    installation: access.installation,
    pools,
    cluster,
    market,
  });
}

function quotaAfter(launches: readonly Launch[], catalog: Catalog): Quota {
  return launches.reduce((quota, { spec, claims }) => {
    const size = catalog.sizes.find(({ name }) => name === spec.size);
    return size ? spendQuota(quota, size, spec.capacityType, claims.length) : quota;
  }, catalog.quota);
}
