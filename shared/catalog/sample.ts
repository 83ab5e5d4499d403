import { GIB } from '../model/resources.js';
import { roundCost } from './node-price.js';
import { parsePrices, parseSkus, withPrices } from './parse.js';
import type { Catalog } from './types.js';

const REGION = 'eastus';

interface SampleSize {
  readonly vCpus: number;
  readonly memoryGiB: number;
  readonly hourlyPrice: number;
  readonly localDiskGiB?: number;
  readonly gpus?: number;
  readonly dataDisks?: number;
}

interface SampleSeries {
  /** `#` stands for the vCPU count. */
  readonly name: string;
  readonly family: string;
  readonly sizes: readonly SampleSize[];
  /** Spot price over on-demand price. Absent when the series is not sold as spot. */
  readonly spotShare?: number;
  readonly arm64?: boolean;
  readonly localDisk?: 'ResourceDisk' | 'CacheDisk' | 'NvmeDisk';
  readonly zones?: readonly string[];
}

/** Most series grow in proportion to their vCPUs. */
function perVCpu(memoryGiB: number, hourlyPrice: number, mostVCpus: number, localDiskGiB = 0): SampleSize[] {
  return [2, 4, 8, 16, 32, 48, 64, 96]
    .filter((vCpus) => vCpus <= mostVCpus)
    .map((vCpus) => ({
      vCpus,
      memoryGiB: memoryGiB * vCpus,
      hourlyPrice: hourlyPrice * vCpus,
      localDiskGiB: localDiskGiB * vCpus,
    }));
}

/** East US list prices of August 2026 in US dollars, rounded. */
// biome-ignore format: one series a line
const SAMPLE_SERIES: readonly SampleSeries[] = [
  { name: 'B#s_v2', family: 'standardBsv2Family', sizes: perVCpu(4, 0.0416, 32), spotShare: 0.9 },
  { name: 'D#s_v5', family: 'standardDSv5Family', sizes: perVCpu(4, 0.048, 96), spotShare: 0.211 },
  { name: 'D#as_v5', family: 'standardDASv5Family', sizes: perVCpu(4, 0.043, 96), spotShare: 0.211 },
  { name: 'D#ls_v5', family: 'standardDLSv5Family', sizes: perVCpu(2, 0.0425, 96), spotShare: 0.211 },
  { name: 'D#ds_v5', family: 'standardDDSv5Family', sizes: perVCpu(4, 0.0565, 96, 37.5), spotShare: 0.211, localDisk: 'ResourceDisk' },
  { name: 'D#ps_v5', family: 'standardDPSv5Family', sizes: perVCpu(4, 0.0385, 48), spotShare: 0.211, arm64: true },
  { name: 'D#als_v6', family: 'standardDalv6Family', sizes: perVCpu(2, 0.0402, 96), spotShare: 0.21 },
  { name: 'D#ads_v6', family: 'standardDadv6Family', sizes: perVCpu(4, 0.057, 96, 55), spotShare: 0.211, localDisk: 'NvmeDisk' },
  { name: 'D#pls_v6', family: 'StandardDplsv6Family', sizes: perVCpu(2, 0.031, 96), spotShare: 0.328, arm64: true },
  { name: 'E#s_v5', family: 'standardESv5Family', sizes: perVCpu(8, 0.063, 64), spotShare: 0.211 },
  { name: 'E#as_v5', family: 'standardEASv5Family', sizes: perVCpu(8, 0.0565, 64), spotShare: 0.211 },
  { name: 'E#ds_v5', family: 'standardEDSv5Family', sizes: perVCpu(8, 0.072, 64, 37.5), spotShare: 0.21, localDisk: 'ResourceDisk' },
  { name: 'E#ps_v6', family: 'StandardEpsv6Family', sizes: perVCpu(8, 0.0461, 64), spotShare: 0.402, arm64: true },
  { name: 'F#s_v2', family: 'standardFSv2Family', sizes: perVCpu(2, 0.0423, 64, 16), spotShare: 0.22, localDisk: 'CacheDisk' },
  { name: 'NC#as_T4_v3', family: 'Standard NCASv3_T4 Family', localDisk: 'ResourceDisk', sizes: [
    { vCpus: 4, memoryGiB: 28, hourlyPrice: 0.526, localDiskGiB: 176, gpus: 1 },
    { vCpus: 8, memoryGiB: 56, hourlyPrice: 0.752, localDiskGiB: 352, gpus: 1 },
    { vCpus: 16, memoryGiB: 110, hourlyPrice: 1.204, localDiskGiB: 352, gpus: 1 },
    { vCpus: 64, memoryGiB: 440, hourlyPrice: 4.352, localDiskGiB: 2816, gpus: 4 },
  ] },
  { name: 'NC#ads_A100_v4', family: 'StandardNCADSA100v4Family', spotShare: 0.185, localDisk: 'CacheDisk', zones: ['3'], sizes: [
    { vCpus: 24, memoryGiB: 220, hourlyPrice: 3.673, localDiskGiB: 256, gpus: 1, dataDisks: 8 },
    { vCpus: 48, memoryGiB: 440, hourlyPrice: 7.346, localDiskGiB: 512, gpus: 2, dataDisks: 16 },
    { vCpus: 96, memoryGiB: 880, hourlyPrice: 14.692, localDiskGiB: 1024, gpus: 4 },
  ] },
];

/** A size with the facts of its series. `shortName` is `D4s_v5`. */
type Sample = SampleSeries & SampleSize & { readonly shortName: string };

const SAMPLES = SAMPLE_SERIES.flatMap((series) =>
  series.sizes.map((size): Sample => ({ ...series, ...size, shortName: series.name.replace('#', String(size.vCpus)) })),
);

/** A small catalog for use without Azure. It has no quota. */
export function sampleCatalog(): Catalog {
  const { sizes } = parseSkus(sampleSkus(), REGION);
  return { region: REGION, sizes: withPrices(sizes, parsePrices(samplePriceRows(), REGION, 0)), quota: {} };
}

/** The sample as the Resource SKUs API lists it. */
export function sampleSkus(): unknown[] {
  return SAMPLES.map((size) => ({
    resourceType: 'virtualMachines',
    name: `Standard_${size.shortName}`,
    tier: 'Standard',
    size: size.shortName,
    family: size.family,
    locations: [REGION],
    locationInfo: [{ location: REGION, zones: size.zones ?? ['1', '2', '3'], zoneDetails: [] }],
    capabilities: Object.entries(capabilities(size)).map(([name, value]) => ({ name, value: String(value) })),
    restrictions: [],
  }));
}

/** The sample as the Retail Prices API lists it. */
export function samplePriceRows(): unknown[] {
  return SAMPLES.flatMap((size) => [
    priceRow(size, '', size.hourlyPrice),
    ...(size.spotShare ? [priceRow(size, ' Spot', size.hourlyPrice * size.spotShare)] : []),
  ]);
}

function capabilities(size: Sample): Record<string, string | number> {
  const { localDisk, localDiskGiB = 0 } = size;
  return {
    vCPUs: size.vCpus,
    vCPUsAvailable: size.vCpus,
    MemoryGB: size.memoryGiB,
    ...(size.gpus && { GPUs: size.gpus }),
    CpuArchitectureType: size.arm64 ? 'Arm64' : 'x64',
    HyperVGenerations: 'V2',
    ...(size.arm64 && { TrustedLaunchDisabled: 'True' }),
    MaxDataDiskCount: size.dataDisks ?? Math.min(32, 2 * size.vCpus),
    LowPriorityCapable: size.spotShare ? 'True' : 'False',
    PremiumIO: 'True',
    AcceleratedNetworkingEnabled: 'True',
    EncryptionAtHostSupported: 'True',
    EphemeralOSDiskSupported: localDisk ? 'True' : 'False',
    ...(localDisk && { SupportedEphemeralOSDiskPlacements: localDisk }),
    MaxResourceVolumeMB: localDisk === 'ResourceDisk' ? localDiskGiB * 1024 : 0,
    ...(localDisk === 'CacheDisk' && { CachedDiskBytes: localDiskGiB * GIB }),
    ...(localDisk === 'NvmeDisk' && { NvmeDiskSizeInMiB: localDiskGiB * 1024 }),
  };
}

function priceRow(size: Sample, suffix: string, hourlyPrice: number): unknown {
  const meterName = size.shortName.replaceAll('_', ' ') + suffix;
  return {
    currencyCode: 'USD',
    retailPrice: roundCost(hourlyPrice),
    unitPrice: roundCost(hourlyPrice),
    armRegionName: REGION,
    meterName,
    skuName: meterName,
    productName: `Virtual Machines ${size.name.replace(/[#_]/g, '')} Series`,
    serviceName: 'Virtual Machines',
    unitOfMeasure: '1 Hour',
    type: 'Consumption',
    armSkuName: `Standard_${size.shortName}`,
  };
}
