import type { OfferingBackoff } from '../../shared/catalog/types.js';
import { planFixedCapacity } from '../../shared/migration/fixed/capacity.js';
import type { FixedCapacity } from '../../shared/migration/fixed/pools.js';
import { abridged, counted } from '../../shared/model/text.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { capacityBackoff } from '../../shared/provider/shortfall.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import type { Snapshot } from '../../shared/state/snapshot.js';
import type { StepResult } from '../workflow/definition.js';
import { SETTLE_MAX_MS, settleAdditions } from './additions.js';
import { holdEdits } from './node-pools.js';
import { awaitRelease, finish, type MigrationWorkflow, pause, stalledMs, working } from './state.js';

/** Bounds what is spent on nodes that, for whatever reason, do not help. */
const ROUNDS_MAX = 6;
/** The backoff after a failure that is not one of capacity. */
const FAULT_BACKOFF_MS = 30 * MINUTE_MS;

/** Adds the fixed capacity before any node is tainted, so that no pod has to wait for it. */
export async function addCapacity(context: ClusterContext, workflow: MigrationWorkflow): Promise<StepResult> {
  const waiting = (await holdEdits(context, workflow, 'limited')) ?? (await awaitOrders(context, workflow));
  if (waiting) return waiting;
  // A hold is awaited here, since the next phase starts NAP's drains and no mode of Joiner's can stop those.
  const ready = async (): Promise<StepResult> =>
    (await awaitRelease(workflow)) ?? finish(workflow, 'The fixed capacity is Ready');
  const failure = lastFailure(workflow);
  if (workflow.state.additions.length > 0 && !failure) return ready();

  // After a failure this plans for the rest, since the nodes that did come count as room.
  const snapshot = await readSnapshot(context);
  const { marginPercent } = workflow.options;
  const avoid = failedOfferings(workflow, snapshot);
  const { capacity, homeless } = planFixedCapacity(snapshot, { marginPercent, avoid });
  if (capacity.length > 0) return order(workflow, capacity);
  // A pod that no fixed pool could ever take was an accepted blocker, and is not waited for.
  const unserved = failure ? homeless.length - planFixedCapacity(snapshot, { marginPercent }).homeless.length : 0;
  if (unserved <= 0) return ready();
  return working(workflow, `Nothing can be bought for ${counted(unserved, 'pod')} just now. ${failure}`, MINUTE_MS);
}

/** Commits the additions, which the next steps carry out. */
export async function order(workflow: MigrationWorkflow, capacity: readonly FixedCapacity[]): Promise<StepResult> {
  if (workflow.state.rounds >= ROUNDS_MAX) {
    const cause = lastFailure(workflow) ?? 'The nodes came, but their pods still do not fit';
    return pause(workflow, `Capacity has been ordered ${ROUNDS_MAX} times in vain. ${cause}`);
  }
  const seen = workflow.state.additions.length;
  await workflow.save((state) => {
    if (state.additions.length !== seen) return;
    state.additions.push(...capacity.map(({ action: _, ...addition }) => ({ ...addition, settled: false })));
    Object.assign(state, { lastOrderFrom: seen, rounds: state.rounds + 1, sinceMs: undefined });
  });
  const pools = capacity.map(({ pool, nodes }) => `${nodes} to ${pool}`);
  return working(workflow, `Adding nodes: ${abridged(pools, 5)}`, 0);
}

/** Returns nothing once every addition has its Ready nodes, or has failed and been cleared up. */
export async function awaitOrders(
  context: ClusterContext,
  workflow: MigrationWorkflow,
): Promise<StepResult | undefined> {
  const open = await settleAdditions(context, workflow);
  if (open.length === 0) return undefined;
  const pools = `agent pool ${abridged(open, 5)}`;
  const isOverdue = (await stalledMs(workflow, context.nowMs(), workflow.state.left)) > SETTLE_MAX_MS;
  if (isOverdue) return pause(workflow, `After two hours ${pools} is still busy or Failed. See az aks nodepool show`);
  return working(workflow, `Waiting for the nodes of ${pools}`);
}

/** Why the last order fell short. */
function lastFailure({ state }: MigrationWorkflow): string | undefined {
  const { pool, failure } = state.additions.slice(state.lastOrderFrom).find((each) => each.failure) ?? {};
  return failure && `Agent pool ${pool} failed with ${failure.code}: ${failure.message}`;
}

export function failedOfferings({ state }: MigrationWorkflow, { pools, market, nowMs }: Snapshot): OfferingBackoff[] {
  return state.additions
    .flatMap(({ pool, spec: created, failure }): OfferingBackoff[] => {
      const spec = created ?? pools.find(({ name }) => name === pool);
      const size = market.catalog.sizes.find(({ name }) => name.toLowerCase() === spec?.size.toLowerCase());
      if (!failure || !spec || !size) return [];
      const cause = `${failure.code}: ${failure.message}`;
      const backoff = capacityBackoff({ spec, quotaFamily: size.quotaFamily, vCpus: size.vCpus }, cause, failure.atMs);
      return [backoff ?? { size: size.name, untilMs: failure.atMs + FAULT_BACKOFF_MS, cause }];
    })
    .filter(({ untilMs }) => untilMs > nowMs);
}
