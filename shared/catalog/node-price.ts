import { type CapacityType, LABEL, type Labels } from '../model/labels.js';
import type { Node } from '../model/node.js';
import type { NodeClass } from '../model/node-pool.js';
import { GIB } from '../model/resources.js';
import { CATALOG_LABEL } from './node-labels.js';
import { type OsDisk, osDiskHourlyCost, placeOsDisk } from './os-disk.js';
import type { Catalog, VmSize } from './types.js';

const USUAL_OS_DISK_GIB = 128;

/** The hourly cost of a node's VM and OS disk. Undefined when the catalog lacks its size. */
export function priceNode(node: Node, catalog: Catalog, nodeClass?: NodeClass): number | undefined {
  const { size, capacityType } = vmOf(node, catalog);
  if (!size) return undefined;
  const osDisk = nodeClass ? placeOsDisk(size, nodeClass) : observedOsDisk(node, size);
  // A spot VM that is deallocated on eviction has a managed disk, whatever room its size has.
  const managed = capacityType === 'spot' && storageProfileOf(node.labels) === 'managed';
  return hourlyCostOf(size, capacityType, managed ? { ...osDisk, type: 'Managed' } : osDisk);
}

export function vmOf({ labels }: Node, { sizes }: Catalog): { size?: VmSize; capacityType: CapacityType } {
  const name = (labels[LABEL.instanceType] ?? labels[CATALOG_LABEL.betaInstanceType])?.toLowerCase();
  return { size: sizes.find((size) => size.name.toLowerCase() === name), capacityType: capacityTypeOf(labels) };
}

export function capacityTypeOf(labels: Labels): CapacityType {
  const keys = [LABEL.capacityType, LABEL.scaleSetPriority, CATALOG_LABEL.priority];
  return keys.some((key) => labels[key] === 'spot') ? 'spot' : 'on-demand';
}

function storageProfileOf(labels: Labels): string | undefined {
  return (labels[CATALOG_LABEL.storageProfile] ?? labels.storageprofile)?.toLowerCase();
}

function observedOsDisk({ labels, capacity }: Node, size: VmSize): OsDisk {
  // The file system is a little smaller than its disk, and so falls in the same tier.
  const sizeGiB = Math.ceil((capacity['ephemeral-storage'] ?? 0) / GIB) || USUAL_OS_DISK_GIB;
  const profile = storageProfileOf(labels);
  if (profile) return { type: profile === 'ephemeral' ? 'Ephemeral' : 'Managed', sizeGiB };
  return placeOsDisk(size, { osDiskSizeGiB: sizeGiB, vtpm: false, secureBoot: false });
}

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
