import { machineOf } from '../../../shared/catalog/allocatable.js';
import { groupBy, memo } from '../../../shared/model/collections.js';
import { MIB } from '../../../shared/model/resources.js';
import { HOUR_MS } from '../../../shared/model/time.js';
import { type Job, type Size, sizesOf } from '../job.js';
import { lowerBound } from '../lower-bound.js';
import { merge, type Service } from '../workloads.js';
import type { Load } from './loads.js';

/** The most of its advertised memory that an emulated node has. */
const MEMORY_SHARE_MAX = 0.98;
/** Pods that are this small beside the largest node pack like a fluid, and the search over whole pods adds nothing. */
const FLUID_SHARE = 0.05;
/** A week has hundreds of bounds. A shorter search can only lower one. */
const BRANCHES_MAX = 300_000;

/** Joiner's first estimate of a node's memory errs low, and a bound that rested on it could be beaten. */
export function roomiestSizes(job: Job): Size[] {
  const vmSizes = new Map(job.catalog.sizes.map((size) => [size.name, size]));
  return sizesOf(job).map((offered) => {
    const [cpu, memory, pods] = offered.room;
    const { memoryMiB, memoryBytes } = machineOf({ size: vmSizes.get(offered.name), maxPods: pods, osDiskSizeGiB: 0 });
    return { ...offered, room: [cpu, memory + MEMORY_SHARE_MAX * memoryMiB * MIB - memoryBytes, pods] };
  });
}

/** In dollars: a fleet that is the cheapest at every moment, and changes in no time and for nothing. */
export function boundOverTime({ changes, durationMs }: Load, sizes: readonly Size[]): number {
  const wanted = new Map<string, Service>();
  const hourlyBounds = new Map<string, number>();
  const steps = [...groupBy(changes, ({ atMs }) => atMs)];
  const roomMax = Math.max(...sizes.map(({ room }) => room[0]));
  const branchesMax = changes.every(({ cpuMilli }) => cpuMilli <= FLUID_SHARE * roomMax) ? 0 : BRANCHES_MAX;
  let dollars = 0;
  for (const [step, [atMs, together]] of steps.entries()) {
    for (const { name, cpuMilli, memoryMiB, replicas } of together) wanted.set(name, { cpuMilli, memoryMiB, replicas });
    const services = merge([...wanted.values()]).filter(({ replicas }) => replicas > 0);
    if (services.length === 0) continue;
    const hourlyCost = memo(hourlyBounds, JSON.stringify(services), () => lowerBound(services, sizes, branchesMax));
    dollars += (hourlyCost * ((steps[step + 1]?.[0] ?? durationMs) - atMs)) / HOUR_MS;
  }
  return dollars;
}
