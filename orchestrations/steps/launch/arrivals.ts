import type { Node } from '../../../shared/model/node.js';
import { type Notice, nodeRef } from '../../../shared/model/notice.js';
import { dollarsAnHour } from '../../../shared/model/text.js';
import { changeLaunch, close } from '../../../shared/provider/io/launch-entry.js';
import { learnAllocatable } from '../../../shared/provider/learning.js';
import { describeKind } from '../../../shared/provider/purchase.js';
import { recordSuccess } from '../../../shared/provider/shortfall.js';
import { placeAndOpen } from '../../../shared/provisioning/io/placing.js';
import { hasFinishedBooting, isPlacing, isPlacingOverdue } from '../../../shared/provisioning/placing.js';
import { promiseOf } from '../../../shared/provisioning/promises.js';
import { matchClaims } from '../../../shared/state/claims.js';
import { announce } from '../../../shared/state/io/announce.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import type { Launch, Ledger } from '../../../shared/state/ledger.js';
import { noteReplacement } from '../../../shared/state/moves.js';
import { registerNodes } from './register.js';

/** Gives the Nodes that have arrived to the launch's claims, and records those that are Ready. */
export async function trackArrivals(
  context: ClusterContext,
  seen: Launch,
  nodes: readonly Node[],
): Promise<Launch | undefined> {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const waiting = matchClaims(seen, nodes).filter(({ ready }) => !ready);
  if (waiting.length > 0 && waiting.every(({ node }) => !node)) return seen;
  const arriving = waiting.flatMap((claim) => byName.get(claim.node ?? '') ?? []);
  await registerNodes(context, seen, arriving, waiting);

  const nowMs = context.ports.clock.nowMs();
  const ready = arriving.filter((node) =>
    isPlacing(node) ? hasFinishedBooting(node, seen.expected) || isPlacingOverdue(node, nowMs) : node.ready,
  );
  const shut = new Set(ready.filter(isPlacing).map(({ name }) => name));
  const toPlace = waiting.filter(({ node }) => node && shut.has(node));
  const bound = new Set(await placeAndOpen(context, seen, toPlace));
  await announce(
    context,
    ready.map((node) => readyNotice(node, seen)),
  );

  const lost = new Set(
    seen.claims.filter(({ node, ready }) => node && !ready && !byName.has(node)).map(({ id }) => id),
  );
  return changeLaunch(context, seen.id, (launch, ledger) => {
    if (launch.claims.some(({ id }) => lost.has(id))) {
      launch.shortfall ??= { reason: 'MachinesLost', message: 'nodes vanished before they were Ready' };
    }
    launch.claims = matchClaims(launch, nodes).filter(({ id }) => !lost.has(id));
    for (const node of arriving) learnAllocatable(ledger, launch.expected, node);
    for (const node of ready) fulfilClaim(ledger, launch, node, bound, nowMs);
    if (!launch.claims.every((claim) => claim.ready)) return;
    if (!launch.shortfall) recordSuccess(ledger, launch);
    close(launch, nowMs);
  });
}

/** The claim's pods pass to a promise, but for those that are bound already. */
function fulfilClaim(ledger: Ledger, launch: Launch, node: Node, bound: ReadonlySet<string>, nowMs: number): void {
  const claim = launch.claims.find((each) => each.node === node.name && !each.ready);
  if (!claim) return;
  const waiting = claim.pods.filter((uid) => !bound.has(uid));
  if (waiting.length > 0) ledger.promises.push(promiseOf(node, waiting, launch.expected, nowMs));
  noteReplacement(ledger, claim.id, node.name);
  Object.assign(claim, { ready: true, pods: [] });
}

function readyNotice(node: Node, { spec, expected }: Launch): Notice {
  const message = `${describeKind(spec)} of NodePool ${spec.nodePool} is Ready, at ${dollarsAnHour(expected.hourlyCost)}`;
  return { type: 'Normal', object: nodeRef(node), reason: 'Launched', message };
}
