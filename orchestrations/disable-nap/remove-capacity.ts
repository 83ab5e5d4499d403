import { disruptOnRequest } from '../../shared/disruption/io/requested.js';
import type { RequestTerms } from '../../shared/disruption/requested.js';
import { withActingNodePools } from '../../shared/migration/adopt.js';
import { counted } from '../../shared/model/text.js';
import { MINUTE_MS } from '../../shared/model/time.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { refusal } from '../../shared/state/modes.js';
import type { StepResult } from '../workflow/definition.js';
import { deleteIfEmpty, SETTLE_MAX_MS } from './additions.js';
import { describeHolds, isMigrating, type Kept, keptNodes } from './holds.js';
import { type MigrationWorkflow, stalledMs, working } from './state.js';

/** Longer than a node rests after its first two moves were given up. */
const PATIENCE_MS = 15 * MINUTE_MS;

/**
 * Empties and removes the machines that the run added, and then the pools that it created.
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
  const isOver = idleMs >= PATIENCE_MS;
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
