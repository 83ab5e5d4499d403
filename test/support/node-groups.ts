import type { OfferingBackoff } from '../../shared/catalog/types.js';
import { LABEL } from '../../shared/model/labels.js';
import type { PlannedNode } from '../../shared/scheduling/types.js';
import { imagesSchema } from '../../shared/state/image-record.js';
import { emptyLedger } from '../../shared/state/ledger.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import { aMarket } from './catalog.js';
import { NOW_MS } from './disruption.js';
import { node, pool } from './disruption-scene.js';
import { inputOf } from './scheduling.js';

export const MINUTE = 60_000;
type PoolOptions = Parameters<typeof pool>[0];

export function group(replicas: number, options: PoolOptions = {}) {
  const made = pool(options);
  return { ...made, spec: { ...made.spec, replicas } };
}

export const withMinimum = (count: number, options: PoolOptions = {}) =>
  pool({ ...options, annotations: { 'joiner/min-nodes': String(count), ...options.annotations } });

/** `[2, 0, 1]` gives a0 and a1 in zone 1, and c0 in zone 3. */
export const inZones = (counts: number[], vCpus = 4) =>
  counts.flatMap((count, at) =>
    Array.from({ length: count }, (_, n) => node(`${'abc'[at]}${n}`, vCpus, { zone: at + 1 })),
  );

export function silent(name: string, zone: number, minutes: number) {
  const lastTransitionTime = new Date(NOW_MS - minutes * MINUTE).toISOString();
  return node(name, 4, { zone, status: { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime }] } });
}

export const resting = (scope: Partial<OfferingBackoff>): OfferingBackoff => ({
  untilMs: NOW_MS + MINUTE,
  cause: 'sold out',
  ...scope,
});

/** Every node is in one agent pool of Joiner's. */
export function snapshotOf(objects: object[], market = aMarket(), mode = 'active'): Snapshot {
  const { cluster } = inputOf(objects);
  const nodes = cluster.nodes.map((each) => ({ ...each, labels: { ...each.labels, [LABEL.agentPool]: 'own' } }));
  const tags = { 'joiner-installation': 'test' };
  const pools = [{ name: 'own', count: nodes.length, state: 'Succeeded', labels: {}, taints: [], tags }];
  return {
    nowMs: NOW_MS,
    installation: 'test',
    ledger: emptyLedger(NOW_MS),
    images: imagesSchema.parse({ formatVersion: 1 }),
    managedCluster: { region: 'eastus', napEnabled: false, traits: market.traits, pools },
    pools,
    cluster: { ...cluster, nodes },
    market,
    authority: { mode, otherProvisioners: [] },
    warnings: [],
  } as unknown as Snapshot;
}

/** Such as `D2@1`. */
export const kindOf = ({ offering }: PlannedNode) =>
  `D${offering.size.vCpus}@${offering.zone.at(-1)}${offering.capacityType === 'spot' ? ' spot' : ''}`;
export const kindsOf = (nodes: readonly PlannedNode[]) => nodes.map(kindOf).sort();
