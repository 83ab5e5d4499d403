import { disruptOnRequest, planRequested } from '../../shared/disruption/io/requested.js';
import { planFixedCapacity, provisionedNodes } from '../../shared/migration/fixed/capacity.js';
import { ownedNodes } from '../../shared/model/agent-pool.js';
import { wantsNode } from '../../shared/model/pod.js';
import { counted } from '../../shared/model/text.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { StepResult } from '../workflow/definition.js';
import { describeHolds, isMigrating, type Kept, keptNodes } from './holds.js';
import { holdEdits } from './node-pools.js';
import { awaitOrders, failedOfferings, order } from './orders.js';
import { finish, forceOf, type MigrationWorkflow, stalledMs, working } from './state.js';

/** Long enough for a drain to show, and for new nodes to advertise their devices. */
const STALL_MS = 3 * MINUTE_MS;
/** kube-scheduler retries a pod well within this. */
const STRANDED_MS = MINUTE_MS;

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

  const looksForRoom = nodes.length === 0 || hasStrandedPods(snapshot) || isStuck;
  if (looksForRoom && !hasNewNodes(workflow, snapshot)) {
    const terms = {
      marginPercent: workflow.options.marginPercent,
      leftOver: true,
      avoid: failedOfferings(workflow, snapshot),
    };
    const { capacity } = planFixedCapacity(snapshot, terms);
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

/** They may not yet advertise all that they were bought for. */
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
