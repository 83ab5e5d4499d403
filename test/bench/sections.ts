import { sumOf } from '../../shared/model/collections.js';
import { consolidation, decision } from './consolidation.js';
import { fitsSome, type Job, type Size, sizesOf } from './job.js';
import { lowerBound } from './lower-bound.js';
import { type Peer, type Result, runJoiner, runJoinerAlone } from './solvers.js';
import { percent, type TableRow } from './terminal.js';
import { batchOf, countPods, type Data, fiveWayMix, plainPods, type Service } from './workloads.js';

export interface Bench {
  readonly data: Data;
  readonly karpenter: Peer;
  readonly seeds: number;
}

type Section = (bench: Bench) => Iterable<TableRow>;

export const SECTIONS: Record<string, Section> = { cost, batches, speed, growth, consolidation, decision };

const FAMILIES = [['D'], ['D', 'E', 'F']];
const CAP_VCPUS = 32;
const BATCH_SIZES = [10, 50, 200];

const time = ({ wallMs, cpuMs }: Result) => `${(wallMs / 1000).toFixed(2)} (${(cpuMs / 1000).toFixed(2)})`;
const speedUp = (slow: Result, fast: Result) =>
  `${(slow.wallMs / fast.wallMs).toFixed(1)} (${(slow.cpuMs / fast.cpuMs).toFixed(1)})`;

function* cost({ data, karpenter }: Bench) {
  for (const { name, job, sizes } of wholeWorkloads(data)) {
    const { services } = job;
    const [ours] = runJoinerAlone(job, 1);
    const bound = lowerBound(services, sizes);
    const cap = Math.max(CAP_VCPUS, ...services.map((service) => vCpusOfCheapest(service, sizes)));
    const small = sizes.filter(({ vCpus }) => vCpus <= cap);
    const [theirs, capped] = [karpenter(services, sizes), karpenter(services, small)];
    yield {
      Workload: name,
      Pods: countPods(services),
      'Bound $/h': bound.toFixed(2),
      'Joiner $/h': ours.hourlyCost.toFixed(2),
      'Over bound': percent(ours.hourlyCost / bound - 1),
      'Karpenter $/h': theirs.hourlyCost.toFixed(2),
      Saving: percent(1 - ours.hourlyCost / theirs.hourlyCost),
      'Saving on capped (vCPUs)': `${percent(1 - ours.hourlyCost / capped.hourlyCost)} (${cap})`,
      'Joiner s (CPU)': time(ours),
      'Karpenter s (CPU)': time(theirs),
    };
  }
}

function* batches({ data, karpenter, seeds }: Bench) {
  const workloads = [...wholeWorkloads(data)];
  for (const pods of BATCH_SIZES) {
    const savings = workloads.flatMap(({ job, sizes }) =>
      Array.from({ length: seeds }, (_, seed) => {
        const services = batchOf(job.services, pods, seed + 1);
        return 1 - runJoiner({ ...job, services }).hourlyCost / karpenter(services, sizes).hourlyCost;
      }),
    );
    yield {
      Pods: pods,
      Batches: savings.length,
      'Dearer than Karpenter': savings.filter((saving) => saving < -1e-9).length,
      'Least saving': percent(Math.min(...savings)),
      'Mean saving': percent(sumOf(savings, Number) / savings.length),
    };
  }
}

function* speed({ data, karpenter }: Bench) {
  for (const [name, services] of Object.entries({ plain: plainPods(10_000), 'five-way mix': fiveWayMix(10_000) })) {
    const job = jobOf(data, services);
    const [cold, , warm = cold] = runJoinerAlone(job, 3);
    const theirs = karpenter(services, sizesOf(job));
    yield {
      '10,000 pods': name,
      'Joiner cold s (CPU)': time(cold),
      'Joiner warm s (CPU)': time(warm),
      'Karpenter s (CPU)': time(theirs),
      'Times faster, cold': speedUp(theirs, cold),
      'Times faster, warm': speedUp(theirs, warm),
      'Peak MiB, Joiner / Karpenter': `${cold.peakMiB.toFixed(0)} / ${theirs.peakMiB.toFixed(0)}`,
      '$/h, Joiner / Karpenter': `${cold.hourlyCost.toFixed(2)} / ${theirs.hourlyCost.toFixed(2)}`,
    };
  }
}

function* growth({ data }: Bench) {
  for (const pods of [10_000, 100_000]) {
    const [cold, , warm = cold] = runJoinerAlone(jobOf(data, plainPods(pods)), 3);
    yield { Pods: pods, 'Cold s (CPU)': time(cold), 'Warm s (CPU)': time(warm), 'Peak MiB': warm.peakMiB.toFixed(0) };
  }
}

/** Each workload on each set of families, less the pods that fit none of its sizes. */
function* wholeWorkloads(data: Data) {
  for (const [name, all] of Object.entries(data.workloads)) {
    for (const families of FAMILIES) {
      const sizes = sizesOf(jobOf(data, [], families));
      const services = all.filter((service) => fitsSome(service, sizes));
      yield { name: `${name} on ${families}`, job: jobOf(data, services, families), sizes };
    }
  }
}

function jobOf({ catalog, daemons }: Data, services: readonly Service[], families = ['D']): Job {
  return { catalog, daemons, services, families };
}

/** The cap must leave each pod its cheapest size, or it would force dear ones on Karpenter. */
function vCpusOfCheapest(service: Service, cheapestFirst: readonly Size[]): number {
  return cheapestFirst.find((size) => fitsSome(service, [size]))?.vCpus ?? 0;
}
