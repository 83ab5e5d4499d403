import { nodePoolRef, warningOn } from '../../model/notice.js';
import { announce } from '../../state/io/announce.js';
import type { ClusterContext } from '../../state/io/context.js';
import { renew } from '../../state/leases.js';
import { findLaunch, type Launch, type Ledger } from '../../state/ledger.js';
import { enqueueFor } from '../../work.js';
import { describeKind } from '../purchase.js';

/** Reads the ledger, and renews the launch's lease on the way. */
export function holdLaunch(context: ClusterContext, launchId: string): Promise<{ ledger: Ledger; launch?: Launch }> {
  return context.ledger.change((ledger) => {
    const launch = findLaunch(ledger, launchId);
    renew(launch, context.nowMs());
    return { ledger, launch };
  });
}

/**
 * Edits a launch that is still open, and returns it as it then stands. If the edit spoiled the plan
 * (fewer nodes, or smaller ones), the remainder is replanned at once.
 */
export async function changeLaunch(
  context: ClusterContext,
  launchId: string,
  edit: (launch: Launch, ledger: Ledger) => void,
): Promise<Launch | undefined> {
  const { ledger, launch, before } = await context.ledger.change((latest) => {
    const entry = findLaunch(latest, launchId);
    const seen = { epoch: latest.epoch, shortfall: entry?.shortfall };
    if (entry && !entry.closed) edit(entry, latest);
    return { ledger: latest, launch: entry, before: seen };
  });
  const newShortfall = !before.shortfall && launch?.shortfall;
  if (launch && newShortfall) {
    const message = `Agent pool ${launch.pool}, ${describeKind(launch.spec)}: ${newShortfall.message}`;
    await announce(context, [warningOn(nodePoolRef({ name: launch.spec.nodePool }), newShortfall.reason, message)]);
  }
  if (ledger.epoch !== before.epoch) await enqueueFor(context, 'provision');
  return launch;
}

/** Stops waiting for nodes, which frees the pods still promised to them. */
export function close(launch: Launch, nowMs: number, neverJoined: readonly string[] = []): void {
  const joined = launch.claims.flatMap(({ ready, node }) => (ready && node ? [node] : []));
  launch.closed = { joined, neverJoined: [...neverJoined], atMs: nowMs };
  launch.claims = launch.claims.filter(({ ready }) => ready);
}
