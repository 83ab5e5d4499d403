import { messageOf } from '../../../shared/model/errors.js';
import { MINUTE_MS } from '../../../shared/model/time.js';
import type { ClusterAccess } from '../../../shared/state/io/context.js';
import { POLL_MS, RUN_TAG } from './trial.js';

const PATIENCE_MS = 30 * MINUTE_MS;

/** Deletes the run's pools, then its snapshot. Answers with why something may be left, if it may. */
export async function cleanUp(access: ClusterAccess, prefix: string): Promise<string | undefined> {
  const { clock } = access.ports;
  const deadlineMs = clock.nowMs() + PATIENCE_MS;
  for (;;) {
    const obstacle = await sweep(access, prefix).catch(messageOf);
    if (obstacle === undefined || clock.nowMs() >= deadlineMs) return obstacle;
    await clock.sleep(POLL_MS);
  }
}

/** It goes by the tag, which also finds a pool whose creation got no reply. */
async function sweep({ pools, snapshots }: ClusterAccess, prefix: string): Promise<string | undefined> {
  const own = (await pools.list()).filter(({ tags }) => tags[RUN_TAG] === prefix);
  for (const { name, state } of own) {
    const pool = state === 'Deleting' ? undefined : await pools.get(name);
    if (pool) await pools.delete(pool);
  }
  if (own.length > 0) return `AKS still lists ${own.map(({ name }) => name).join(', ')}`;
  for (const { name } of await snapshots.list()) await snapshots.delete(name);
  return undefined;
}
