import { disruptOnRequest, planRequested, type RequestedPlan } from '../../shared/disruption/io/requested.js';
import type { RequestTerms } from '../../shared/disruption/requested.js';
import { withActingNodePools } from '../../shared/migration/adopt.js';
import { planFixedCapacity, provisionedNodes } from '../../shared/migration/fixed/capacity.js';
import { ownedNodes } from '../../shared/model/agent-pool.js';
import { groupBy } from '../../shared/model/collections.js';
import { wantsNode } from '../../shared/model/pod.js';
import { abridged, counted } from '../../shared/model/text.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import { FORCED, lastBackoff } from '../../shared/state/backoff.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { refusal } from '../../shared/state/modes.js';
import { isRequested } from '../../shared/state/reasons.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { StepResult } from '../workflow/definition.js';
import { awaitOrders, failedOfferings, order } from './add-capacity.js';
import { deleteIfEmpty, SETTLE_MAX_MS } from './additions.js';
import { holdEdits } from './node-pools.js';
import { finish, forceOf, type MigrationWorkflow, stalledMs, working } from './state.js';

/** Long enough for a drain to show, and for new nodes to advertise their devices. */
const STALL_MS = 3 * MINUTE_MS;
/** kube-scheduler retries a pod well within this. */
const STRANDED_MS = MINUTE_MS;
/** Longer than a node's backoff after its first two disruptions were cancelled. */
const REMOVAL_TIMEOUT_MS = 15 * MINUTE_MS;

export interface Kept {
  readonly node: string;
  readonly reason: string;
}

/** Taints the NodePools, and waits until their nodes have gone. NAP drains its own, and this drains Joiner's. */
export async function drain(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const waiting = (await holdEdits(context, workflow, 'tainted')) ?? (await awaitOrders(context, workflow));
  if (waiting) return waiting;
  const snapshot = await readSnapshot(context);
  const nodes = provisionedNodes(snapshot.cluster).map(({ name }) => name);
  const own = new Set(ownedNodes(snapshot).flatMap(({ name }) => (nodes.includes(name) ? [name] : [])));
  const requested = await disruptOnRequest(context, snapshot, own, { room: 'wait', ...forceOf(workflow) });
  const isStalled = (await stalledMs(workflow, snapshot.nowMs, nodes.length)) >= STALL_MS;
  const isStuck = isStalled && (requested.moves.length === 0 || requested.blocker !== undefined);

  const needsRoom = nodes.length === 0 || hasStrandedPods(snapshot) || isStuck;
  if (needsRoom && !hasNewNodes(workflow, snapshot)) {
    // A forced drain waits for room that the planner can find, which may be more than kube-scheduler needs.
    const leftOver = !isStuck || [...own].every((name) => lastBackoff(snapshot.ledger, 'node', name)?.code !== FORCED);
    const terms = { marginPercent: workflow.options.marginPercent, avoid: failedOfferings(workflow, snapshot) };
    const { capacity } = planFixedCapacity(snapshot, { ...terms, leftOver });
    if (capacity.length > 0) return order(workflow, capacity);
    if (nodes.length === 0 && !isMigrating(snapshot) && snapshot.ledger.launches.length === 0)
      return finish(workflow, 'Every provisioned node has gone');
  }

  const report = (...sentences: string[]): StepResult =>
    working(workflow, [`${counted(nodes.length, 'node')} left`, ...sentences].join('. '), undefined, nodes.length);
  const { migrationHold } = snapshot.authority;
  if (migrationHold && own.size > 0) return report(`Waiting, because ${migrationHold}`);
  if (!isStuck || nodes.length === 0) return report();
  const others = nodes.filter((name) => !own.has(name));
  return report(describeHolds([...keptNodes(own, requested), ...keptByOthers(snapshot, others)]));
}

function hasStrandedPods({ cluster, nowMs }: Snapshot): boolean {
  return cluster.pods.some(
    (pod) => wantsNode(pod) && pod.unschedulable && nowMs - (pod.createdAtMs ?? 0) >= STRANDED_MS,
  );
}

/** Whether nodes were just added. They may not yet advertise all that they were bought for. */
function hasNewNodes({ state }: MigrationWorkflow, { cluster, nowMs }: Snapshot): boolean {
  const added = new Set(state.additions.flatMap(({ machines = [] }) => machines));
  return cluster.nodes.some(({ name, createdAtMs = 0 }) => added.has(name) && nowMs - createdAtMs < STALL_MS);
}

/** NAP does not tell its reasons, but it keeps a node for the same ones as Joiner. */
function keptByOthers(snapshot: Snapshot, nodes: readonly string[]): Kept[] {
  if (nodes.length === 0) return [];
  if (!snapshot.managedCluster.napEnabled)
    return nodes.map((node) => ({ node, reason: "it is neither NAP's nor Joiner's, so its owner must remove it" }));
  const unheld = { ...snapshot, authority: { ...snapshot.authority, migrationHold: undefined } };
  return keptNodes(nodes, planRequested(unheld, new Set(nodes), { room: 'wait' }));
}

/**
 * Empties and removes the machines that the workflow added, and then the pools that it created.
 * Once nothing more will go, it returns the nodes that stay.
 */
export async function removeAdded(
  context: ClusterContext,
  workflow: MigrationWorkflow,
  terms: Pick<RequestTerms, 'forceAfterMs'> = {},
): Promise<StepResult | Kept[]> {
  const snapshot = withActingNodePools(await readSnapshot(context));
  const added = new Set(workflow.state.additions.flatMap(({ machines = [] }) => machines));
  const nodes = new Set(snapshot.cluster.nodes.map(({ name }) => name).filter((name) => added.has(name)));
  const idleMs = await stalledMs(workflow, snapshot.nowMs, nodes.size);
  const isOver = idleMs >= REMOVAL_TIMEOUT_MS;
  // Pods are never evicted in the hope that another provisioner will find them a node.
  const room = refusal(snapshot.authority, 'launch') ? 'wait' : 'buy';
  const requested = await disruptOnRequest(context, snapshot, nodes, { ...terms, room }, { startsMoves: !isOver });
  const kept = keptNodes(nodes, requested);
  if (isMigrating(snapshot) || (nodes.size > 0 && !isOver)) {
    const holds = isMigrating(snapshot) || requested.moves.length > 0 ? '' : `. ${describeHolds(kept)}`;
    return working(workflow, `${counted(nodes.size, 'added node')} left${holds}`, undefined, nodes.size);
  }

  const going: string[] = [];
  for (const addition of workflow.state.additions.filter(({ spec }) => spec))
    if (await deleteIfEmpty(context, workflow, addition)) going.push(addition.pool);
  return going.length > 0 && idleMs < SETTLE_MAX_MS
    ? working(workflow, `Deleting agent pool ${going.join(', ')}`)
    : kept;
}

function isMigrating({ ledger }: Snapshot): boolean {
  return ledger.moves.some(isRequested);
}

function keptNodes(nodes: Iterable<string>, { stays, blocker }: RequestedPlan): Kept[] {
  const unexplained = 'its pods would fit elsewhere, but it has not been drained';
  return [...nodes].map((node) => ({ node, reason: blocker ?? stays.get(node)?.message ?? unexplained }));
}

function describeHolds(kept: readonly Kept[]): string {
  const causes = [...groupBy(kept, ({ reason }) => reason)].map(([reason, all]) => {
    const names = all.map(({ node }) => node);
    return `${abridged(names, 2)}: ${reason}`;
  });
  return `Nothing is moving. ${abridged(causes, 5, '; ')}`;
}
