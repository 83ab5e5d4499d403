import { listOfferings } from '../../shared/catalog/offerings.js';
import type { Offering } from '../../shared/catalog/types.js';
import { groupBy, sumOf } from '../../shared/model/collections.js';
import { MIB } from '../../shared/model/resources.js';
import { fits } from '../../shared/scheduling/packing/problem.js';
import type { PlanInput } from '../../shared/scheduling/types.js';
import { aMarket } from '../support/catalog.js';
import { aDaemonSet, aDeployment, aNodeClass, aNodePool, clusterOf } from '../support/objects.js';
import { isIn } from '../support/scheduling.js';
import type { Data, Service } from './workloads.js';

/** One problem for both schedulers: these pods, an empty cluster and one NodePool. */
export interface Job extends Pick<Data, 'catalog' | 'daemons'> {
  readonly families: readonly string[];
  readonly services: readonly Service[];
}

export interface Size {
  readonly name: string;
  readonly vCpus: number;
  readonly zones: readonly string[];
  readonly hourlyCost: number;
  /** Millicores, bytes and pods, after DaemonSets. */
  readonly room: readonly number[];
}

export const demandOf = ({ cpuMilli, memoryMiB }: Service) => [cpuMilli, memoryMiB * MIB, 1];
export const fitsSome = (service: Service, sizes: readonly Size[]) =>
  sizes.some(({ room }) => fits(demandOf(service), room));

export function deploymentsOf(services: readonly Service[]) {
  return services.map((service, at) =>
    aDeployment({
      ...podOf(service, `service-${at}`),
      replicas: service.replicas,
      labels: { app: service.app ?? 'web' },
    }),
  );
}

export function planInputOf({ catalog, daemons, families, services }: Job): PlanInput {
  const requirements = [
    isIn('karpenter.azure.com/sku-family', ...families),
    isIn('kubernetes.io/arch', 'amd64'),
    isIn('karpenter.sh/capacity-type', 'on-demand'),
  ];
  const cluster = clusterOf(
    aNodePool({ requirements }),
    aNodeClass(),
    ...daemons.map((daemon, at) => aDaemonSet(podOf(daemon, `daemon-${at}`))),
    ...deploymentsOf(services),
  );
  const sizes = catalog.sizes.filter(({ prices }) => prices['on-demand'] !== undefined);
  return { pods: cluster.pods, cluster, fleet: [], market: aMarket({ catalog: { ...catalog, sizes } }) };
}

/** What Joiner may buy, in the form that the peer and the lower bound take. Cheapest first. */
export function sizesOf(job: Job): Size[] {
  const { cluster, market } = planInputOf({ ...job, services: [] });
  const offerings = cluster.nodePools.flatMap((pool) =>
    cluster.nodeClasses.flatMap((nodeClass) => listOfferings(pool, nodeClass, market)),
  );
  const overhead = (d: number) => sumOf(job.daemons, (daemon) => demandOf(daemon)[d] ?? 0);
  const sizes = [...groupBy(offerings, ({ size }) => size)].map(([{ name, vCpus }, alike]) => {
    const { allocatable, hourlyCost } = alike[0] as Offering;
    const room = ['cpu', 'memory', 'pods'].map((resource, d) => (allocatable[resource] ?? 0) - overhead(d));
    return { name, vCpus, hourlyCost, room, zones: alike.map(({ zone }) => zone) };
  });
  return sizes.sort((a, b) => a.hourlyCost - b.hourlyCost);
}

/** Leaves out each size that a cheaper one holds. */
export function worthBuying(cheapestFirst: readonly Size[]): Size[] {
  return cheapestFirst.filter(({ room }, at) => !cheapestFirst.slice(0, at).some((size) => fits(room, size.room)));
}

export function podOf({ cpuMilli, memoryMiB, spec }: Service, name: string) {
  return { name, cpu: `${cpuMilli}m`, memory: `${memoryMiB}Mi`, spec };
}
