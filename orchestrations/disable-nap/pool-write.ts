import type { FreshPool, WriteResult } from '../../shared/azure/agent-pools.js';
import { hasFailed, isBusy, ownerOf } from '../../shared/model/agent-pool.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { isSigned, migrationOf, migrationTags, signature } from '../../shared/provider/agent-pools/migration-tags.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { arePoolWritesHeld } from '../../shared/state/pool-hold.js';
import type { Addition, MigrationWorkflow } from './state.js';

/** By then a request that was sent has taken effect, or never will. */
export const IN_FLIGHT_MAX_MS = 3 * MINUTE_MS;

type Request = NonNullable<Addition['request']>;

/** An addition as it was when the turn began. */
export interface Entry {
  readonly addition: Addition;
  /** Edits it unless another turn has since, and says whether it did. */
  change(fields: Partial<Addition>): Promise<boolean>;
}

export function openEntries(workflow: MigrationWorkflow): Entry[] {
  return workflow.state.additions.flatMap((addition, index) => {
    let seen = JSON.stringify(addition);
    const change = async (fields: Partial<Addition>): Promise<boolean> => {
      const saved = await workflow.save(({ additions }) => {
        const latest = additions[index];
        return latest && JSON.stringify(latest) === seen ? Object.assign(latest, fields) : undefined;
      });
      if (saved) seen = JSON.stringify(saved);
      return saved !== undefined;
    };
    return addition.settled ? [] : [{ addition, change }];
  });
}

/** Gets AKS to accept the addition's one write, or settles the addition with no machines. */
export async function requestAddition(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  entry: Entry,
): Promise<void> {
  const outcome = await tryWrite(context, workflow, entry);
  if (outcome) await entry.change(outcome);
}

/** Returns what there is to note in the addition. */
async function tryWrite(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  entry: Entry,
): Promise<Partial<Addition> | undefined> {
  const { addition } = entry;
  const nowMs = context.ports.clock.nowMs();
  const pool = await context.pools.get(addition.pool);
  if (pool && wasApplied(workflow, addition, pool)) return { acceptedAtMs: nowMs };
  if (workflow.cancelling) {
    const mayYetLand = nowMs < (addition.request?.sentAtMs ?? -Infinity) + IN_FLIGHT_MAX_MS;
    return mayYetLand ? undefined : { settled: true };
  }
  const givenUp = (message: string, code = 'AgentPoolUnfit'): Partial<Addition> => ({
    settled: true,
    failure: { code, message, atMs: nowMs },
  });
  const flaw = flawOf(addition, pool);
  if (flaw) return givenUp(flaw);
  if ((pool && isBusy(pool)) || arePoolWritesHeld(await context.ledger.read(), nowMs)) return undefined;

  // While the pool's ETag stands, a repeat resends exactly what was committed.
  const standing = addition.request?.etag === pool?.etag ? addition.request : undefined;
  const existing = standing?.existing ?? (pool ? await context.pools.machines(pool.name) : []);
  if (pool && existing.length !== pool.count)
    return givenUp(`its count is ${pool.count} but it has ${existing.length} machines`);
  // Each send changes the entry, so a turn can tell that its own was the only one.
  const sentAtMs = Math.max(nowMs, (standing?.sentAtMs ?? -Infinity) + 1);
  const request = { etag: pool?.etag, count: existing.length + addition.nodes, existing, sentAtMs };
  if (!(await entry.change({ request }))) return undefined;

  const result = await send(context, workflow, addition, request, pool);
  if (result?.kind === 'Accepted') return { acceptedAtMs: nowMs };
  if (result?.kind === 'Refused') return givenUp(result.failure.message, result.failure.code);
  // No send of this request can land any more, so the next turn counts afresh.
  return result?.kind === 'Conflict' && !standing ? { request: undefined } : undefined;
}

/** A lost reply leaves only this trace. The count alone is none: somebody else may have written the same. */
function wasApplied(workflow: MigrationWorkflow, { spec, request }: Addition, pool: FreshPool): boolean {
  if (!request) return false;
  if (spec) return migrationOf(pool) === workflow.id;
  return request.etag !== undefined && isSigned(pool, request.etag) && pool.count === request.count;
}

function flawOf({ spec, request }: Addition, pool: FreshPool | undefined): string | undefined {
  if (spec) return pool && 'its name has been taken';
  if (!pool) return 'it is gone';
  if (hasFailed(pool)) return `it is ${pool.state}`;
  if (pool.autoscaled || pool.stopped || ownerOf(pool)) return 'it is no longer a running pool of fixed size';
  // Its new machines could then be anybody's.
  return request && pool.count !== request.existing.length ? 'somebody else has scaled it' : undefined;
}

async function send(
  context: ClusterContext,
  { id }: MigrationWorkflow,
  { pool: name, spec }: Addition,
  { count }: Request,
  pool: FreshPool | undefined,
): Promise<WriteResult | undefined> {
  if (!spec) return pool && context.pools.setCount(pool, count, signature(pool, pool.etag));
  const { pools } = await context.managedCluster();
  const sibling = pools.find((each) => each.system && !ownerOf(each)) ?? pools[0];
  return context.pools.create(name, { spec, count, tags: migrationTags(id), sibling });
}
