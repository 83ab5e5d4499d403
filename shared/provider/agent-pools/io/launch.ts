import { IMAGE_UNREACHABLE } from '../../../images/sources.js';
import { readCluster } from '../../../kubernetes/read.js';
import {
  type AgentPool,
  type AzureFailure,
  isBusy,
  isUpgrading,
  ownerOf,
  type TagsAndLabels,
  whyUnwritable,
} from '../../../model/agent-pool.js';
import { MINUTE_MS, SECOND_MS } from '../../../model/time.js';
import { backOffOfferings } from '../../../state/backoff.js';
import type { ClusterContext } from '../../../state/io/context.js';
import { askGate } from '../../../state/io/gate.js';
import { findLaunch, type Launch, type Ledger } from '../../../state/ledger.js';
import { arePoolWritesHeld } from '../../../state/pool-hold.js';
import { isAccepted, type ScaleUp } from '../../../state/scale-up.js';
import { changeLaunch, close } from '../../io/launch-entry.js';
import { recordFailure, recordStuckPool } from '../../shortfall.js';
import { joinersOwnTags, mergeTags, wantedTags } from '../tags.js';
import { createPool } from './create-pool.js';
import { bornAfterSwitch } from './hardening.js';
import { type Answer, type Order, requestScaleUp } from './scale-up.js';

/** How long a launch waits for its pool before the nodes go to a successor. */
const QUEUE_DEADLINE_MS = 5 * MINUTE_MS;
const ACCEPTANCE_DEADLINE_MS = 15 * MINUTE_MS;
const QUEUE_POLL_MS = 5 * SECOND_MS;
const BUSY_POLL_MS = 20 * SECOND_MS;
const UNREACHABLE_BACKOFF_MS = 10 * MINUTE_MS;
/** A status URL weighs 3 kB, and Azure answers two polls a second. Further launches watch their pool instead. */
const OPERATIONS_FOLLOWED_MAX = 20;
const PROVIDER_LABEL_PREFIX = 'karpenter.azure.com/';

/** The mode no longer allows the launch, or its pool cannot get the pinned image. */
type Setback = { readonly kind: 'Withdrawn' | 'Unreachable'; readonly message: string };

type DeadEnd = Extract<Answer, { kind: 'Unfit' | 'Refused' }> | Setback;

export function orderOf({ pool, claims, request }: Launch): Order {
  return { pool, nodes: claims.length, request };
}

/** Gets AKS to accept the launch's one write, or closes the launch. Until then it answers how long to wait. */
export async function requestLaunch(
  context: ClusterContext,
  launch: Launch,
  ledger: Ledger,
): Promise<number | undefined> {
  const answer = await ask(context, launch, ledger);
  const nowMs = context.nowMs();
  if (answer.kind === 'Wait') return answer.waitMs;
  if (answer.kind === 'Conflict') return BUSY_POLL_MS;
  if (answer.kind === 'Refused' && !ledger.labelsNodesItself && refusesProviderLabels(answer.failure)) {
    await context.ledger.change((latest) => Object.assign(latest, { labelsNodesItself: true }));
    return 0;
  }
  await changeLaunch(context, launch.id, (entry, latest) => {
    if (answer.kind === 'Accepted') accept(latest, entry, answer.operationUrl, nowMs);
    else if (!isAccepted(entry.request)) giveUp(latest, entry, answer, nowMs);
  });
  return undefined;
}

async function ask(context: ClusterContext, launch: Launch, ledger: Ledger): Promise<Answer | Setback> {
  const nowMs = context.nowMs();
  const ageMs = nowMs - launch.createdAtMs;
  const unfit = (cause: string): Answer => ({ kind: 'Unfit', cause });
  const ahead = ledger.launches.find(({ pool }) => pool === launch.pool);
  if (ahead !== launch)
    return ageMs > QUEUE_DEADLINE_MS || ahead?.shortfall
      ? unfit('an earlier launch holds the pool')
      : { kind: 'Wait', waitMs: QUEUE_POLL_MS };
  if (!launch.request && arePoolWritesHeld(ledger, nowMs)) return { kind: 'Wait', waitMs: QUEUE_POLL_MS };

  // Should the pool exist after all, AKS refuses to create it, and the next run reads it.
  const pool = launch.createsPool && !launch.request ? undefined : await context.pools.get(launch.pool);
  if (pool && ownerOf(pool) !== context.installation) return unfit('the pool is not owned by this installation');
  const obstacle = pool && whyUnwritable(pool);
  if (obstacle && !launch.request) return unfit(obstacle);
  return requestScaleUp<Answer | Setback>(context, orderOf(launch), pool, {
    async veto() {
      if (pool && isBusy(pool) && (isUpgrading(pool) || ageMs > QUEUE_DEADLINE_MS)) return unfit(`it is ${pool.state}`);
      if (ageMs > ACCEPTANCE_DEADLINE_MS) return unfit('AKS has not accepted the request');
      const message = await askGate(context, 'launch', [launch.spec.nodePool]);
      return message === undefined ? undefined : { kind: 'Withdrawn', message };
    },
    commit: (request) => commitRequest(context, launch, request),
    async send(count) {
      const born = pool ? launch : await bornAfterSwitch(context, launch);
      const tags = await tagsFor(context, born, pool, ledger.labelsNodesItself);
      return pool ? context.pools.update(pool, count, tags) : createPool(context, born, count, tags);
    },
  });
}

/** A claim that has joined the launch since is not in the count, so that spoils the request too. */
function commitRequest({ ledger }: ClusterContext, seen: Launch, request: ScaleUp | undefined): Promise<boolean> {
  const essence = (launch: Launch): string => JSON.stringify([launch.request, launch.claims.length, launch.closed]);
  return ledger.change((latest) => {
    const launch = findLaunch(latest, seen.id);
    if (!launch || essence(launch) !== essence(seen)) return false;
    launch.request = request;
    latest.soundPools = latest.soundPools.filter((name) => name !== launch.pool);
    return true;
  });
}

function accept({ launches }: Ledger, launch: Launch, operationUrl: string | undefined, nowMs: number): void {
  if (launch.request?.phase === 'Sent') launch.request = { ...launch.request, phase: 'Accepted', acceptedAtMs: nowMs };
  const followed = launches.filter(({ request }) => isAccepted(request) && request.operationUrl);
  if (isAccepted(launch.request) && followed.length < OPERATIONS_FOLLOWED_MAX)
    launch.request.operationUrl ??= operationUrl;
}

function giveUp(ledger: Ledger, launch: Launch, answer: DeadEnd, nowMs: number): void {
  if (answer.kind === 'Unfit') recordStuckPool(ledger, launch, answer.cause, nowMs);
  else if (answer.kind === 'Refused') recordFailure(ledger, launch, answer.failure, nowMs);
  else if (answer.kind === 'Withdrawn') launch.shortfall ??= { reason: 'LaunchWithdrawn', message: answer.message };
  else {
    // Another size or zone may have a pool that runs the image already.
    const { nodePool, size, zone, capacityType } = launch.spec;
    const untilMs = nowMs + UNREACHABLE_BACKOFF_MS;
    backOffOfferings(ledger, { nodePool, size, zone, capacityType, untilMs, cause: answer.message }, nowMs);
    launch.shortfall ??= { reason: IMAGE_UNREACHABLE, message: answer.message };
  }
  close(launch, nowMs);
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
