import { withFinalizer } from '../../../shared/kubernetes/leaving.js';
import { editNode, type NodeEdit } from '../../../shared/kubernetes/nodes.js';
import { measure } from '../../../shared/metrics.js';
import { BOUGHT, hasNeverBeenReady, type Node } from '../../../shared/model/node.js';
import { type Notice, nodeRef } from '../../../shared/model/notice.js';
import { formatTaint } from '../../../shared/model/taints.js';
import { describePurchase } from '../../../shared/provider/purchase.js';
import { shouldPlace } from '../../../shared/provisioning/io/placing.js';
import { PLACING, PLACING_TAINT } from '../../../shared/provisioning/placing.js';
import { announce } from '../../../shared/state/io/announce.js';
import type { ClusterContext } from '../../../shared/state/io/context.js';
import { askGate } from '../../../shared/state/io/gate.js';
import type { Claim, Launch } from '../../../shared/state/ledger.js';

/** Written together with the taints, so that none is ever applied twice. */
const REGISTERED = 'karpenter.sh/registered';

/** Gives each new Node, once, what its agent pool could not. */
export async function registerNodes(
  context: ClusterContext,
  launch: Launch,
  nodes: readonly Node[],
  claims: readonly Claim[] = launch.claims,
): Promise<void> {
  const unregistered = nodes.filter(({ labels }) => !labels[REGISTERED]);
  if (unregistered.length === 0 || (await askGate(context, 'repair', [launch.spec.nodePool]))) return;
  const [placing, purchases] = await Promise.all([shouldPlace(context, launch), purchasesOf(context, launch, claims)]);
  await Promise.all(
    unregistered.map(async ({ name }) => {
      let edit: NodeEdit | undefined;
      await editNode(context.kubernetes, name, (node) => {
        edit = registration(node, launch, placing, purchases.get(name));
        return edit;
      });
      if (edit) measure(context, 'karpenter_nodes_created_total', 1, { nodepool: launch.spec.nodePool });
    }),
  );
  if (launch.expected.startupTaints.length > 0) {
    await announce(
      context,
      unregistered.filter((node) => !hasNeverBeenReady(node)).map((node) => missedNotice(node, launch)),
    );
  }
}

/** By node: why it was bought. A failed read leaves the pods unnamed, and holds up no node. */
async function purchasesOf(
  context: ClusterContext,
  launch: Launch,
  claims: readonly Claim[],
): Promise<Map<string | undefined, string>> {
  const [{ moves }, pods] = await Promise.all([
    context.ledger.read(),
    context.launchReads.waitingPods().catch(() => new Map()),
  ]);
  return new Map(claims.map((claim) => [claim.node, describePurchase(launch, claim, { moves, pods })]));
}

function registration(
  node: Node,
  { spec, expected }: Launch,
  placing: boolean,
  purchase?: string,
): NodeEdit | undefined {
  if (node.labels[REGISTERED]) return undefined;
  const labels = { ...spec.labels, [REGISTERED]: 'true' };
  const annotations = { ...expected.annotations, ...(purchase && { [BOUGHT]: purchase }) };
  const edit = { labels, annotations, finalizers: withFinalizer(node) };
  // Once it has been Ready it may run pods, and its agents may have finished.
  if (!hasNeverBeenReady(node)) return edit;
  if (!placing) return { ...edit, addTaints: expected.startupTaints };
  return { ...edit, labels: { ...labels, [PLACING]: 'true' }, addTaints: [...expected.startupTaints, PLACING_TAINT] };
}

function missedNotice(node: Node, { expected }: Launch): Notice {
  const taints = expected.startupTaints.map(formatTaint).join(', ');
  const message = `The node was Ready before Joiner saw it, so it did not get ${taints}. On agent pools, startup taints are best effort`;
  return { type: 'Warning', object: nodeRef(node), reason: 'StartupTaintsSkipped', message };
}
