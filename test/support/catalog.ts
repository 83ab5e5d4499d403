import { DEFAULT_TRAITS } from '../../shared/catalog/traits.js';
import type { Market, Quota, VmSize } from '../../shared/catalog/types.js';

/** A Standard_D4s_v5 in three zones. Name, memory and prices follow `vCpus` unless given. */
export function aSize(fields: Partial<VmSize> = {}): VmSize {
  const vCpus = fields.vCpus ?? 4;
  return {
    name: `Standard_D${vCpus}s_v5`,
    quotaFamily: 'standarddsv5family',
    vCpus,
    memoryMiB: vCpus * 4096,
    arch: 'amd64',
    zones: ['eastus-1', 'eastus-2', 'eastus-3'],
    ultraSsdZones: [],
    maxDataDisks: Math.min(32, vCpus * 2),
    premiumStorage: true,
    acceleratedNetworking: true,
    encryptionAtHost: true,
    trustedLaunch: true,
    spotCapable: true,
    ephemeralOsDiskBytes: [],
    prices: { 'on-demand': (vCpus * 48) / 1000, spot: vCpus / 100 },
    ...fields,
  };
}

/** The Dsv5 series from 2 to 64 vCPUs with no quota, unless `sizes`, `quota` or a whole `catalog` is given. */
export function aMarket(fields: Partial<Market> & { sizes?: readonly VmSize[]; quota?: Quota } = {}): Market {
  const { sizes = [2, 4, 8, 16, 32, 64].map((vCpus) => aSize({ vCpus })), quota = {}, ...market } = fields;
  return { catalog: { region: 'eastus', sizes, quota }, traits: DEFAULT_TRAITS, learned: {}, backoffs: [], ...market };
}
