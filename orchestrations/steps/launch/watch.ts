import type { Operation } from '../../../shared/azure/agent-pools.js';
import { isOverBudget } from '../../../shared/azure/pacing.js';
import { readPoolNodes } from '../../../shared/kubernetes/read.js';
import { type AgentPool, hasFailed, isBusy } from '../../../shared/model/agent-pool.js';
import { messageOf } from '../../../shared/model/errors.js';
import { hasNeverBeenReady } from '../../../shared/model/node.js';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import {
  recordFailure,
  recordJoinFailure,
  recordShortfall,
  recordStuckPool,
} from '../../../shared/provider/shortfall.js';
import { JOIN_DEADLINE_MS } from '../../../shared/state/claims.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import type { Launch, PoolRequest } from '../../../shared/state/ledger.js';
import { type Activity, done, wait } from '../../step.js';
import { trackArrivals } from './arrivals.js';
import { changeLaunch, close, holdLaunch } from './ledger-entry.js';
import type { LaunchOutcome } from './orchestrator.js';

const POLL_MS = 5 * SECOND_MS;
const POLLS_PER_AZURE_READ = 3;
/** A failed operation may list machines that were never allocated, so those get little time. */
const JOIN_AFTER_FAILURE_MS = 3 * MINUTE_MS;

/** Follows an accepted launch until every node is Ready or given up on. */
export const watchLaunch: Activity<{ launchId: string }, LaunchOutcome> = async (context, { launchId, attempt }) => {
  let { launch } = await holdLaunch(context, launchId);
  if (isOpen(launch)) {
    launch = await trackArrivals(context, launch, await readPoolNodes(context.kubernetes, launch.pool));
  }
  if (isOpen(launch) && launch.request.endedAtMs === undefined && attempt % POLLS_PER_AZURE_READ === 1) {
    // Nodes that arrive must not wait for a throttled Azure.
    await followOperation(context, launch).catch((error: unknown) => {
      if (!isOverBudget(error)) context.log.warn(messageOf(error));
    });
  }
  if (isOpen(launch) && context.ports.clock.nowMs() >= deadlineMs(launch)) launch = await giveUp(context, launch);

  if (!launch) return done({ launchId, nodes: [], shortfall: 'the ledger no longer holds this launch' });
  if (!launch.closed) return wait(POLL_MS);
  return done({ launchId, nodes: launch.closed.joined, shortfall: launch.shortfall?.message });
};

type OpenLaunch = Launch & { request: PoolRequest };

function isOpen(launch: Launch | undefined): launch is OpenLaunch {
  return launch?.request !== undefined && !launch.closed;
}

function deadlineMs({ request, shortfall, claims, createdAtMs }: OpenLaunch): number {
  const onlyUnregistered = claims.every(({ node, ready }) => ready || !node);
  if (shortfall && onlyUnregistered && request.endedAtMs !== undefined)
    return request.endedAtMs + JOIN_AFTER_FAILURE_MS;
  return (request.acceptedAtMs ?? createdAtMs) + JOIN_DEADLINE_MS;
}

/** Once the operation has ended, keeps as many claims as it brought machines. */
async function followOperation(context: ClusterContext, seen: OpenLaunch): Promise<void> {
  const operation = await readOperation(context, seen);
  if (operation.kind === 'Running') return;
  const allRegistered = seen.claims.every(({ node }) => node);
  const brought = allRegistered ? seen.claims.length : (await machinesBrought(context, seen)).length;
  const nowMs = context.ports.clock.nowMs();

  await changeLaunch(context, seen.id, (launch, ledger) => {
    if (!launch.request || launch.request.endedAtMs !== undefined) return;
    launch.request.endedAtMs = nowMs;
    if (operation.kind === 'Failed') recordFailure(ledger, launch, operation.failure, nowMs);
    else if (brought < launch.claims.length) {
      recordShortfall(ledger, launch, { reason: 'MachinesLost', message: 'machines vanished before they joined' });
    }
    const registered = launch.claims.filter(({ node }) => node);
    const unregistered = launch.claims.filter(({ node }) => !node);
    launch.claims = [...registered, ...unregistered.slice(0, Math.max(0, brought - registered.length))];
  });
}

async function readOperation(context: ClusterContext, { pool: name, request }: OpenLaunch): Promise<Operation> {
  const { pools } = context;
  if (!request.operationUrl) {
    return (await pools.isSeenChanging(name)) ? { kind: 'Running' } : operationOf(await pools.get(name));
  }
  return pools.operation(request.operationUrl).catch(async (error: unknown) => {
    if (!isOverBudget(error)) throw error;
    // The cluster's copy of the pool may be older than the request, but a Failed pool is never grown.
    const pool = (await context.managedCluster()).pools.find((each) => each.name === name);
    return pool && hasFailed(pool) ? operationOf(pool) : { kind: 'Running' };
  });
}

function operationOf(pool: AgentPool | undefined): Operation {
  if (pool && isBusy(pool)) return { kind: 'Running' };
  if (pool && hasFailed(pool))
    return { kind: 'Failed', failure: pool.error ?? { code: pool.state, message: 'AKS gave no cause' } };
  return { kind: 'Succeeded' };
}

async function machinesBrought({ pools }: ClusterContext, launch: OpenLaunch): Promise<string[]> {
  const machines = (await pools.get(launch.pool)) ? await pools.machines(launch.pool) : [];
  return machines.filter((name) => !launch.request.existing.includes(name));
}

async function giveUp(context: ClusterContext, seen: OpenLaunch): Promise<Launch | undefined> {
  const brought = await machinesBrought(context, seen);
  const nodes = await readPoolNodes(context.kubernetes, seen.pool);
  const hasWorked = (machine: string): boolean =>
    nodes.some((node) => node.name === machine && !node.ready && !hasNeverBeenReady(node));
  const nowMs = context.ports.clock.nowMs();
  return changeLaunch(context, seen.id, (launch, ledger) => {
    const neverJoined = brought.filter((name) => !launch.claims.some(({ node, ready }) => ready && node === name));
    const minutes = JOIN_DEADLINE_MS / MINUTE_MS;
    if (launch.shortfall) recordShortfall(ledger, launch, launch.shortfall);
    else if (neverJoined.length === 0)
      recordStuckPool(ledger, launch, `no further machine came in ${minutes} minutes`, nowMs);
    // A node that died after it joined is repair's business, and says nothing against its family. A canary is judged.
    else if (neverJoined.every(hasWorked) && ledger.trial?.launch !== launch.id)
      recordShortfall(ledger, launch, { reason: 'MachinesLost', message: 'its nodes joined, and then fell silent' });
    else {
      const message = `${neverJoined.length} of ${brought.length} machines did not become Ready nodes in ${minutes} minutes. Check the node image, the subnet's routes and outbound access`;
      recordJoinFailure(ledger, launch, message, nowMs);
    }
    close(launch, nowMs, neverJoined);
  });
}
