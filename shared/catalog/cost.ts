import type { CapacityType } from '../model/labels.js';
import { type OsDisk, osDiskHourlyCost } from './os-disk.js';
import type { VmSize } from './types.js';

/** Hourly rates for a size with no price, several times the usual so that it never looks a bargain. */
const UNPRICED_RATES = { vCpu: 0.25, memoryGiB: 0.03, gpu: 15 };

/** VM and OS disk, in US dollars. */
export function hourlyCostOf(size: VmSize, capacityType: CapacityType, osDisk: OsDisk): number {
  // Spot never costs more than on-demand.
  const vmCost = size.prices[capacityType] ?? size.prices['on-demand'] ?? estimate(size);
  return roundCost(vmCost + osDiskHourlyCost(osDisk));
}

/** Rounds to the price list's own precision. */
export function roundCost(dollars: number): number {
  return Math.round(dollars * 1e6) / 1e6;
}

function estimate({ vCpus, memoryMiB, gpu }: VmSize): number {
  return (
    vCpus * UNPRICED_RATES.vCpu + (memoryMiB / 1024) * UNPRICED_RATES.memoryGiB + (gpu?.count ?? 0) * UNPRICED_RATES.gpu
  );
}
