import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { sumOf } from '../../shared/model/collections.js';
import { plan } from '../../shared/scheduling/planner.js';
import { costOf } from '../support/scheduling.js';
import { deploymentsOf, type Job, planInputOf, type Size } from './job.js';
import { countPods, type Service } from './workloads.js';

export interface Result {
  readonly hourlyCost: number;
  readonly placed: number;
  readonly wallMs: number;
  readonly cpuMs: number;
  /** Of the whole process, its input included. */
  readonly peakMiB: number;
}

export type Peer = (services: readonly Service[], sizes: readonly Size[]) => Result;

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export function runJoiner(job: Job): Result {
  const input = planInputOf(job);
  const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
  const result = plan(input);
  const [wallMs, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
  return requireAllPlaced('Joiner', job.services, {
    hourlyCost: costOf(result),
    placed: sumOf(result.launch, ({ pods }) => pods.length),
    wallMs,
    cpuMs: (user + system) / 1000,
    peakMiB: process.resourceUsage().maxRSS / 1024,
  });
}

/** Plans several times in a new process, so that the first run is cold and the memory is this job's alone. */
export function runJoinerAlone(job: Job, runs: number): [Result, ...Result[]] {
  // Bundled as the product is: tsx wraps every closure to keep its name, which slows the planner.
  const outfile = pathOf('../../.cache/joiner-alone.mjs');
  buildSync({
    entryPoints: [pathOf('alone.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
  });
  return exchange(process.execPath, [outfile], { job, runs });
}

/** Builds on first use, so that a section without the peer needs no Go. */
export function karpenterPeer(workers: number): Peer {
  const binary = pathOf('../../.cache/karpenter-peer');
  let built = false;
  return (services, sizes) => {
    if (!built) execFileSync('go', ['build', '-o', binary, '.'], { cwd: pathOf('karpenter'), stdio: 'inherit' });
    built = true;
    const offered = sizes.map(({ room: [cpu, memory, pods], ...size }) => ({
      ...size,
      room: { cpu: `${cpu}m`, memory, pods },
    }));
    const result = exchange(binary, [], { workers, sizes: offered, deployments: deploymentsOf(services) });
    return requireAllPlaced('Karpenter', services, result);
  };
}

function exchange(program: string, args: string[], input: object) {
  return JSON.parse(execFileSync(program, args, { input: JSON.stringify(input), encoding: 'utf8' }));
}

function requireAllPlaced(solver: string, services: readonly Service[], result: Result): Result {
  const pods = countPods(services);
  if (result.placed !== pods) throw new Error(`${solver} placed ${result.placed} of ${pods} pods`);
  return result;
}
