import type { FreshPool } from '../../../shared/azure/agent-pools.js';
import { IMAGE_UNREACHABLE } from '../../../shared/images/sources.js';
import { readCluster, readPoolNodes } from '../../../shared/kubernetes/read.js';
import type { TagsAndLabels } from '../../../shared/model/agent-pool.js';
import {
  type AgentPool,
  type AzureFailure,
  hasFailed,
  isBusy,
  isUpgrading,
  ownerOf,
} from '../../../shared/model/agent-pool.js';
import type { Node } from '../../../shared/model/node.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { createPool } from '../../../shared/provider/agent-pools/io/create-pool.js';
import { bornAfterSwitch } from '../../../shared/provider/agent-pools/io/hardening.js';
import { joinersOwnTags, mergeTags, wantedTags } from '../../../shared/provider/agent-pools/tags.js';
import { recordFailure, recordShortfall, recordStuckPool } from '../../../shared/provider/shortfall.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import { askGate } from '../../../shared/state/io/gate.js';
import type { Launch, Ledger, PoolRequest } from '../../../shared/state/ledger.js';
import { arePoolWritesHeld } from '../../../shared/state/pool-hold.js';
import { type Activity, done, type Progress, wait } from '../../step.js';
import { changeLaunch, close, holdLaunch } from './ledger-entry.js';

/** How long a launch waits for its pool before the nodes go to a successor. */
const TURN_DEADLINE_MS = 5 * MINUTE_MS;
const ACCEPTANCE_DEADLINE_MS = 15 * MINUTE_MS;
const QUEUE_POLL_MS = 5 * SECOND_MS;
const BUSY_POLL_MS = 20 * SECOND_MS;
const UNREACHABLE_BACKOFF_MS = 10 * MINUTE_MS;
/** A status URL weighs 3 kB, and Azure answers two polls a second. Further launches watch their pool instead. */
const OPERATIONS_FOLLOWED_MAX = 20;
const PROVIDER_LABEL_PREFIX = 'karpenter.azure.com/';

/** Gets AKS to accept the launch's one write, or closes the launch. */
export const requestNodes: Activity<{ launchId: string }, null> = async (context, { launchId }) => {
  const nowMs = context.ports.clock.nowMs();
  const { ledger, launch } = await holdLaunch(context, launchId);
  if (!launch || launch.closed || launch.request?.acceptedAtMs !== undefined) return done(null);
  const overdue = nowMs > launch.createdAtMs + TURN_DEADLINE_MS;
  const giveUpOnPool = (why: string): Promise<Progress<null>> =>
    abandon(context, launch, (entry, latest) => recordStuckPool(latest, entry, why, nowMs));

  const ahead = ledger.launches.find(({ pool }) => pool === launch.pool);
  if (ahead !== launch) {
    return overdue || ahead?.shortfall ? giveUpOnPool('an earlier launch holds the pool') : wait(QUEUE_POLL_MS);
  }

  if (!launch.request && arePoolWritesHeld(ledger, nowMs)) return wait(QUEUE_POLL_MS);
  // Should the pool exist after all, AKS refuses to create it, and the next run reads it.
  const pool = launch.createsPool && !launch.request ? undefined : await context.pools.get(launch.pool);
  if (pool && ownerOf(pool) !== context.installation) return giveUpOnPool('the pool is not owned by this installation');
  if (pool && wasApplied(launch.request, pool)) return accept(context, launch, undefined);
  if (pool && (hasFailed(pool) || isUpgrading(pool) || (overdue && isBusy(pool))))
    return giveUpOnPool(`the pool is ${pool.state}`);
  if (pool && isBusy(pool)) return wait(BUSY_POLL_MS);
  if (nowMs > launch.createdAtMs + ACCEPTANCE_DEADLINE_MS) return giveUpOnPool('AKS has not accepted the request');

  const refusal = await askGate(context, 'launch', [launch.spec.nodePool]);
  if (refusal) {
    return abandon(context, launch, (entry, latest) =>
      recordShortfall(latest, entry, { reason: 'LaunchWithdrawn', message: refusal }),
    );
  }

  // While the pool's ETag stands, a repeat resends exactly what was committed.
  if (launch.request && launch.request.etag === pool?.etag) return send(context, launch, launch.request, pool, ledger);
  const nodes = await readPoolNodes(context.kubernetes, launch.pool);
  const machines = pool ? await machinesOf(context, pool, nodes) : [];
  if (pool && machines.length !== pool.count)
    return giveUpOnPool(`its count is ${pool.count} but it has ${machines.length} machines`);
  const request = await commitRequest(context, launch, pool, machines, nodes);
  return request ? send(context, launch, request, pool, ledger) : wait(SECOND_MS);
};

/** A lost reply leaves only this trace. */
function wasApplied(request: PoolRequest | undefined, pool: AgentPool): boolean {
  return request !== undefined && pool.etag !== request.etag && pool.count >= request.count;
}

/** Azure reads are scarce, so the Nodes answer when they agree with the count. */
async function machinesOf(context: ClusterContext, pool: AgentPool, nodes: readonly Node[]): Promise<string[]> {
  const agree = nodes.length === pool.count && nodes.every(({ ready }) => ready);
  return agree ? nodes.map(({ name }) => name) : context.pools.machines(pool.name);
}

/** Returns nothing if another run of this activity committed first. */
async function commitRequest(
  context: ClusterContext,
  seen: Launch,
  pool: AgentPool | undefined,
  machines: string[],
  nodes: readonly Node[],
): Promise<PoolRequest | undefined> {
  let committed: PoolRequest | undefined;
  await changeLaunch(context, seen.id, (launch) => {
    committed = undefined;
    if (JSON.stringify(launch.request) !== JSON.stringify(seen.request)) return;
    // The Node of a vanished VM lingers, and must not pass for an arrival.
    const existing = launch.request?.existing ?? [...new Set([...machines, ...nodes.map(({ name }) => name)])];
    // Machines that an earlier, superseded write brought count towards the claims.
    const brought = machines.filter((name) => !existing.includes(name)).length;
    committed = { etag: pool?.etag, count: machines.length + Math.max(0, launch.claims.length - brought), existing };
    launch.request = committed;
  });
  return committed;
}

async function send(
  context: ClusterContext,
  planned: Launch,
  { count }: PoolRequest,
  pool: FreshPool | undefined,
  { labelsNodesItself }: Ledger,
): Promise<Progress<null>> {
  const launch = pool ? planned : await bornAfterSwitch(context, planned);
  const tagsAndLabels = await tagsFor(context, launch, pool, labelsNodesItself);
  const result = pool
    ? await context.pools.update(pool, count, tagsAndLabels)
    : await createPool(context, launch, count, tagsAndLabels);
  if (result.kind === 'Accepted') return accept(context, launch, result.operationUrl);
  if (result.kind === 'Conflict') return wait(BUSY_POLL_MS);
  if (result.kind === 'Unreachable') return giveUpOnImage(context, launch, result.message);
  if (!labelsNodesItself && refusesProviderLabels(result.failure)) {
    await changeLaunch(context, launch.id, (_, ledger) => {
      ledger.labelsNodesItself = true;
    });
    return wait(0);
  }
  const nowMs = context.ports.clock.nowMs();
  return abandon(context, launch, (entry, ledger) => recordFailure(ledger, entry, result.failure, nowMs));
}

function refusesProviderLabels({ message }: AzureFailure): boolean {
  return /label/i.test(message) && message.includes(PROVIDER_LABEL_PREFIX);
}

/** As they are wanted now: pods may wait for a live label that the pool does not have yet. */
async function tagsFor(
  context: ClusterContext,
  { spec, tags }: Launch,
  pool: AgentPool | undefined,
  labelsNodesItself: boolean,
): Promise<TagsAndLabels> {
  const own = Object.entries(spec.labels).filter(
    ([key]) => !(labelsNodesItself && key.startsWith(PROVIDER_LABEL_PREFIX)),
  );
  const labels = { ...pool?.labels, ...Object.fromEntries(own) };
  const wanted = wantedTags(spec.nodePool, await readCluster(context.kubernetes, { NodePool: {}, AKSNodeClass: {} }));
  if (!wanted) return { labels, tags: { ...pool?.tags, ...tags } };
  return mergeTags({ labels, tags: { ...pool?.tags, ...joinersOwnTags(tags) } }, wanted);
}

/** Another size or zone may have a pool that runs the image already. */
function giveUpOnImage(context: ClusterContext, launch: Launch, message: string): Promise<Progress<null>> {
  const { nodePool, size, zone, capacityType } = launch.spec;
  const untilMs = context.ports.clock.nowMs() + UNREACHABLE_BACKOFF_MS;
  return abandon(context, launch, (entry, ledger) => {
    ledger.backoffs.push({ nodePool, size, zone, capacityType, untilMs, cause: message });
    recordShortfall(ledger, entry, { reason: IMAGE_UNREACHABLE, message });
  });
}

async function accept(
  context: ClusterContext,
  { id }: Launch,
  operationUrl: string | undefined,
): Promise<Progress<null>> {
  await changeLaunch(context, id, ({ request }, { launches }) => {
    if (!request) return;
    request.acceptedAtMs ??= context.ports.clock.nowMs();
    const followed = launches.filter((each) => each.request?.operationUrl);
    if (followed.length < OPERATIONS_FOLLOWED_MAX) request.operationUrl ??= operationUrl;
  });
  return done(null);
}

async function abandon(
  context: ClusterContext,
  { id }: Launch,
  record: (launch: Launch, ledger: Ledger) => void,
): Promise<Progress<null>> {
  await changeLaunch(context, id, (launch, ledger) => {
    if (launch.request?.acceptedAtMs !== undefined) return;
    record(launch, ledger);
    close(launch, context.ports.clock.nowMs());
  });
  return done(null);
}
