import type { NodeClass } from '../model/node-pool.js';
import { GIB } from '../model/resources.js';
import { HOURS_A_MONTH } from '../model/time.js';
import type { Offering, VmSize } from './types.js';

export interface OsDisk {
  readonly type: Offering['osDiskType'];
  readonly sizeGiB: number;
}

/** Premium SSD in East US. A disk is billed as the smallest tier that holds it. */
const LARGEST_TIER = { sizeGiB: 4096, monthlyCost: 495.57 };
const MANAGED_TIERS = [
  { sizeGiB: 32, monthlyCost: 5.28 },
  { sizeGiB: 64, monthlyCost: 10.21 },
  { sizeGiB: 128, monthlyCost: 19.71 },
  { sizeGiB: 256, monthlyCost: 38.02 },
  { sizeGiB: 512, monthlyCost: 73.22 },
  { sizeGiB: 1024, monthlyCost: 135.17 },
  { sizeGiB: 2048, monthlyCost: 259.05 },
];

/** Chooses an ephemeral OS disk, which is free, wherever the size has room for it. */
export function placeOsDisk(
  size: VmSize,
  { osDiskSizeGiB, vtpm, secureBoot }: Pick<NodeClass, 'osDiskSizeGiB' | 'vtpm' | 'secureBoot'>,
): OsDisk {
  // Trusted launch keeps its guest state beside the disk.
  const neededBytes = (osDiskSizeGiB + (vtpm || secureBoot ? 1 : 0)) * GIB;
  const fits = size.ephemeralOsDiskBytes.some((bytes) => bytes >= neededBytes);
  return { type: fits ? 'Ephemeral' : 'Managed', sizeGiB: osDiskSizeGiB };
}

export function osDiskHourlyCost({ type, sizeGiB }: OsDisk): number {
  if (type === 'Ephemeral') return 0;
  return (MANAGED_TIERS.find((tier) => tier.sizeGiB >= sizeGiB) ?? LARGEST_TIER).monthlyCost / HOURS_A_MONTH;
}
