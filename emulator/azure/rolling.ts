import type { CloudError } from './errors.js';
import type { Nodes } from './nodes.js';
import type { AgentPool, Machine, Operation } from './pool.js';
import type { Region } from './region.js';
import type { Outcome, ScaleSets } from './scale-sets.js';

const DRAIN_POLL_MS = 10_000;

/** Yields how long to wait, and ends with the failure, if there is one. */
type Steps = Generator<number, CloudError | undefined>;

/** AKS's own upgrade of a pool: surge, then cordon, drain and reimage in place. Nothing is rolled back. */
export class Rolling {
  constructor(
    private readonly region: Region,
    private readonly scaleSets: ScaleSets,
    private readonly nodes: Nodes,
  ) {}

  /** Holds the pool's lock until every VM runs the pool's image and version. */
  start(pool: AgentPool, state: string): Operation {
    const operation = pool.begin(state);
    operation.reimages = true;
    const steps = this.roll(pool);
    const next = (): void => {
      const step = steps.next();
      if (step.done) pool.end(step.value ? 'Failed' : 'Succeeded', step.value);
      else operation.cancelTimer = this.region.clock.after(step.value, next);
    };
    next();
    return operation;
  }

  private *roll(pool: AgentPool): Steps {
    const stale = pool.staleMachines();
    const width = Math.min(stale.length, surgeOf(pool));
    const before = new Set(pool.machines.values());
    const surge = pool.spot ? 0 : width;
    const shortfall = Math.max(0, pool.spec.count - before.size);
    pool.spec = { ...pool.spec, count: pool.spec.count + surge };
    let error = yield* wait(this.scaleSets.reconcile(pool, 0));
    const buffer = [...pool.machines.values()].filter((machine) => !before.has(machine)).slice(shortfall);
    while (!error && stale.length > 0) {
      const batch = stale.splice(0, width);
      error = (yield* this.drain(pool, batch)) ?? (yield* wait(this.scaleSets.reimage(pool, batch)));
    }
    error ??= yield* this.drain(pool, buffer);
    if (!error) this.scaleSets.removeSurge(pool, buffer);
    return error;
  }

  /** Spot nodes get no drain. */
  private *drain(pool: AgentPool, machines: readonly Machine[]): Steps {
    if (pool.spot) return undefined;
    const { clock } = this.region;
    const deadlineMs = clock.nowMs() + (pool.spec.upgradeSettings?.drainTimeoutInMinutes ?? 30) * 60_000;
    while (machines.filter((machine) => !this.nodes.drain(machine)).length > 0) {
      if (clock.nowMs() >= deadlineMs) {
        for (const machine of machines) this.nodes.uncordon(machine);
        return { code: 'UpgradeFailed', message: `A node of pool ${pool.name} could not be drained in time.` };
      }
      yield DRAIN_POLL_MS;
    }
    return undefined;
  }
}

function* wait({ afterMs, error }: Outcome): Steps {
  yield afterMs;
  return error;
}

function surgeOf({ spec }: AgentPool): number {
  const maxSurge = spec.upgradeSettings?.maxSurge ?? '10%';
  const number = Number.parseInt(maxSurge, 10);
  return Math.max(1, maxSurge.endsWith('%') ? Math.ceil((spec.count * number) / 100) : number);
}
