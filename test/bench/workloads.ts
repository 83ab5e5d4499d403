import { sampleCatalog } from '../../shared/catalog/sample.js';
import type { Catalog } from '../../shared/catalog/types.js';
import { groupBy, sumOf } from '../../shared/model/collections.js';
import { apart, HOST, near, spread, ZONE } from '../support/scheduling.js';
import { chance } from './chance.js';
import { catalogOf, readListings, readRows } from './data.js';

/** The replicas of one Deployment. */
export interface Service {
  readonly cpuMilli: number;
  readonly memoryMiB: number;
  readonly replicas: number;
  readonly app?: string;
  readonly spec?: Record<string, unknown>;
}

export interface Data {
  readonly catalog: Catalog;
  readonly daemons: readonly Service[];
  readonly workloads: Readonly<Record<string, readonly Service[]>>;
}

const CPUS_MILLI = [100, 250, 500, 1000, 1500];
const MEMORIES_MIB = [100, 256, 512, 1024, 2048, 4096];
const APPS = [...'abcdefg'];
const TRACES = ['microservices-1k', 'microservices-10k', 'alibaba-2023', 'alibaba-2025'];

export function generatedData(): Data {
  return {
    catalog: sampleCatalog(),
    daemons: [{ cpuMilli: 300, memoryMiB: 500, replicas: 1 }],
    workloads: {
      'small-1k': plainPods(1000),
      'large-1k': drawPods(1000, [2000, 4000, 6000, 12_000], [4096, 8192, 24_576, 49_152]),
    },
  };
}

export function readData(folder: string): Data {
  const servicesIn = (name: string): Service[] =>
    readRows(folder, name).map(({ cpuMilli, memoryMiB, replicas }) => ({ cpuMilli, memoryMiB, replicas }));
  return {
    catalog: catalogOf(readListings(folder)),
    daemons: servicesIn('aks-daemonsets'),
    workloads: Object.fromEntries(TRACES.map((name) => [name, merge(servicesIn(name))])),
  };
}

export const countPods = (services: readonly Service[]) => sumOf(services, ({ replicas }) => replicas);
export const plainPods = (count: number) => drawPods(count, CPUS_MILLI, MEMORIES_MIB);

/** A fifth each: plain, zone spread, hostname spread, zone affinity and hostname anti-affinity. */
export function fiveWayMix(count: number): Service[] {
  const pick = picker(2);
  const selecting = (topologyKey: string, app: string) => ({ topologyKey, labelSelector: { matchLabels: { app } } });
  const kinds = [
    () => ({ app: pick(APPS) }),
    () => ({ app: pick(APPS), spec: spread(ZONE, pick(APPS)) }),
    () => ({ app: pick(APPS), spec: spread(HOST, pick(APPS)) }),
    (app = `near-${pick(APPS)}`) => ({ app, spec: near(selecting(ZONE, app)) }),
    () => ({ app: 'apart', spec: apart(selecting(HOST, 'apart')) }),
  ];
  const pod = () => ({ cpuMilli: pick(CPUS_MILLI), memoryMiB: pick(MEMORIES_MIB), replicas: 1 });
  return merge(kinds.flatMap((kind) => Array.from({ length: count / kinds.length }, () => ({ ...pod(), ...kind() }))));
}

/** Draws pods with replacement. */
export function batchOf(services: readonly Service[], count: number, seed: number): Service[] {
  const pick = picker(seed);
  const pods = services.flatMap((service) => Array<Service>(service.replicas).fill({ ...service, replicas: 1 }));
  return merge(Array.from({ length: count }, () => pick(pods)));
}

function drawPods(count: number, cpusMilli: number[], memoriesMiB: number[]): Service[] {
  const pick = picker(1);
  const pod = () => ({ cpuMilli: pick(cpusMilli), memoryMiB: pick(memoriesMiB), replicas: 1 });
  return merge(Array.from({ length: count }, pod));
}

function picker(seed: number) {
  const random = chance(seed);
  return <Value>(values: readonly Value[]) => values[Math.floor(random() * values.length)] as Value;
}

export function merge(services: readonly Service[]): Service[] {
  const alike = groupBy(services, ({ replicas: _, ...pod }) => JSON.stringify(pod));
  return [...alike.values()].map((members) => ({ ...(members[0] as Service), replicas: countPods(members) }));
}
