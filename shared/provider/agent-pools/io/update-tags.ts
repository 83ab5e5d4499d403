import { readCluster } from '../../../kubernetes/read.js';
import { nodesOf } from '../../../model/agent-pool.js';
import { LABEL } from '../../../model/labels.js';
import type { Node } from '../../../model/node.js';
import { nodePoolRef } from '../../../model/notice.js';
import { isDoomed } from '../../../state/interruptions.js';
import { announce } from '../../../state/io/announce.js';
import type { ClusterContext } from '../../../state/io/context.js';
import { changedTags, takesUpdates } from '../tags.js';
import { repairable } from './reconcile.js';

/** Brings a pool's tags and live labels up to date, with no node replaced. */
export async function updateTags(context: ClusterContext, name: string, nodes: readonly Node[]): Promise<void> {
  const pool = await repairable(context, name);
  if (!pool || !takesUpdates(pool)) return;
  const templates = await readCluster(context.kubernetes, { NodePool: {}, AKSNodeClass: {} });
  const nodePool = templates.nodePools.find((each) => each.name === pool.labels[LABEL.nodePool]);
  const tagsAndLabels = changedTags(pool, templates);
  if (!nodePool || !tagsAndLabels) return;

  // Every PUT carries a count, and AKS makes it true. After an eviction the pool's own is too high for a while.
  if (nodesOf(name, nodes).some((node) => isDoomed(node, context.ports.clock.nowMs()))) return;
  if ((await context.pools.machines(name)).length !== pool.count) return;
  const result = await context.pools.update(pool, pool.count, tagsAndLabels);

  const object = nodePoolRef(nodePool);
  if (result.kind === 'Accepted') {
    const message = `Updating the tags and labels of agent pool ${name} in place`;
    await announce(context, [{ type: 'Normal', object, reason: 'UpdatingInPlace', message }]);
  } else if (result.kind === 'Refused') {
    const message = `AKS refused the tags and labels of agent pool ${name}. ${result.failure.code}: ${result.failure.message}`;
    await announce(context, [{ type: 'Warning', object, reason: 'UpdateRefused', message }]);
  }
}
