import type { KubernetesApi } from '../../shared/kubernetes/api.js';
import { readPoolNodes } from '../../shared/kubernetes/read.js';
import { type AgentPool, type AzureFailure, hasFailed, isBusy, ownerOf } from '../../shared/model/agent-pool.js';
import { counted } from '../../shared/model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.js';
import { joinersOwnTags } from '../../shared/provider/agent-pools/tags.js';
import { announcedEviction, isDoomed } from '../../shared/state/interruptions.js';
import type { AzureSide } from './managed-cluster.js';
import type { Pending, Step } from './step.js';

const ATTEMPTS_MAX = 3;
const WAIT_MAX_MS = 15 * MINUTE_MS;
const POLL_MAX_MS = 30 * SECOND_MS;

type Sides = AzureSide & { readonly kubernetes: KubernetesApi };

export function ownTagsOf({ tags }: AgentPool): string[] {
  return Object.keys(joinersOwnTags(tags));
}

export async function poolStep(sides: Sides, pool: AgentPool): Promise<Step> {
  return {
    kind: 'AgentPool',
    name: pool.name,
    changes: ownTagsOf(pool).map((key) => `tag ${key}`),
    // Whatever made this look fail is met again, and reported, before the write.
    obstacle: await obstacleTo(sides, pool).catch(() => undefined),
    apply: () => release(sides, pool),
  };
}

/** Tags change only by a PUT of the whole pool, and AKS makes the count in it true. */
async function obstacleTo({ pools, kubernetes, clock }: Sides, pool: AgentPool): Promise<string | undefined> {
  if (isBusy(pool)) return `it is ${pool.state}; run again afterwards`;
  if (hasFailed(pool)) return `it is ${pool.state}, and a write would resume that operation; repair it first`;
  if (pool.stopped) return 'it is stopped; start it first';
  if (pool.autoscaled) return 'the cluster autoscaler is on, and a write would race it for the count';
  const machines = await pools.machines(pool.name);
  if (machines.length !== pool.count) {
    return `its count is ${pool.count} but it has ${counted(machines.length, 'machine')}, and a write would make the count true; run again once they agree`;
  }
  if (pool.capacityType !== 'spot') return undefined;
  const nodes = await readPoolNodes(kubernetes, pool.name);
  const sound = nodes.filter((node) => node.ready && !isDoomed(node, clock.nowMs()) && !announcedEviction(node));
  const names = new Set(sound.map(({ name }) => name));
  const doubtful = machines.find((name) => !names.has(name));
  return (
    doubtful &&
    `spot VM ${doubtful} is under notice or has no Ready Node, and a write could refill it; run again once it is gone`
  );
}

async function release(sides: Sides, seen: AgentPool): Promise<Pending | undefined> {
  for (let attempt = 1; attempt <= ATTEMPTS_MAX; attempt++) {
    const pool = await sides.pools.get(seen.name);
    const own = pool ? ownTagsOf(pool) : [];
    if (!pool || own.length === 0) return undefined;
    if (ownerOf(pool) !== ownerOf(seen)) throw new Error('its installation has just changed; run again');
    const obstacle = await obstacleTo(sides, pool);
    if (obstacle) throw new Error(obstacle);

    const tags = Object.fromEntries(Object.entries(pool.tags).filter(([key]) => !own.includes(key)));
    const result = await sides.pools.update(pool, pool.count, { labels: pool.labels, tags });
    if (result.kind === 'Refused') throw failed('AKS refused', result.failure);
    if (result.kind === 'Accepted') {
      const { operationUrl } = result;
      return operationUrl ? () => awaitOperation(sides, operationUrl) : undefined;
    }
    await sides.clock.sleep(attempt * SECOND_MS);
  }
  throw new Error('it keeps changing, or another operation locks the cluster; run again');
}

async function awaitOperation({ pools, clock }: Sides, url: string): Promise<void> {
  const deadlineMs = clock.nowMs() + WAIT_MAX_MS;
  for (let pauseMs = SECOND_MS / 2; clock.nowMs() < deadlineMs; pauseMs = Math.min(2 * pauseMs, POLL_MAX_MS)) {
    await clock.sleep(pauseMs);
    const operation = await pools.operation(url);
    if (operation.kind === 'Failed') throw failed('the update failed', operation.failure);
    if (operation.kind === 'Succeeded') return;
  }
  throw new Error(`AKS is still updating it after ${WAIT_MAX_MS / MINUTE_MS} minutes`);
}

function failed(what: string, { code, message }: AzureFailure): Error {
  return new Error(`${what}: ${code}: ${message}`);
}
