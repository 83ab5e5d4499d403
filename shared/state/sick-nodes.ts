import type { Cluster } from '../model/cluster.js';
import { groupBy } from '../model/collections.js';
import { hasNeverBeenReady, isBeingDeleted, type Node } from '../model/node.js';
import { MINUTE_MS } from '../model/time.js';
import { isDoomed, isSpot } from './interruptions.js';
import { type BadCondition, badConditionsOf } from './repair-rules.js';
import { nodePoolNameOf, nodePoolOf } from './snapshot.js';

const UNHEALTHY_SHARE_MAX = 0.2;
/** In a group this small one node is a fifth or more, so the share says nothing. */
const SMALL_GROUP_NODES = 5;
/** A spot node that falls silent has most likely been evicted, which housekeeping finds out well within this. */
const SPOT_DOUBT_MS = 5 * MINUTE_MS;

export interface SickNode extends BadCondition {
  readonly node: Node;
  /** Set when its NodePool, or the whole cluster, has five nodes or fewer. */
  readonly smallGroup?: 'NodePool' | 'cluster';
  /** Set on a due repair: the node goes only once a new one is Ready. */
  readonly needsCanary?: boolean;
  /** Set on a due repair: its zone is down and pods wait for its room, so nothing else is waited for. */
  readonly isUrgent?: boolean;
}

export interface Assessment {
  /** Whoever owns them. */
  readonly sick: readonly SickNode[];
  /** By NodePool: why no repair starts in it. */
  readonly stopped: ReadonlyMap<string, string>;
}

type NodeFacts = Pick<Cluster, 'nodes' | 'nodePools'> & { readonly nowMs: number };

/** Finds the sick nodes, and stops repair where many fail at once: the cause is then seldom in the nodes. */
export function assessRepairs({ nodes, nodePools, nowMs }: NodeFacts): Assessment {
  const counted = nodes.filter((node) => counts(node, nowMs));
  const byNodePool = groupBy(counted, nodePoolNameOf);
  const sick = counted.flatMap((node): SickNode[] => {
    const [badCondition] = badConditionsOf(node, nodePoolOf(node, nodePools), nowMs);
    if (!badCondition) return [];
    if (counted.length <= SMALL_GROUP_NODES) return [{ ...badCondition, node, smallGroup: 'cluster' }];
    const isSmall = (byNodePool.get(nodePoolNameOf(node))?.length ?? 0) <= SMALL_GROUP_NODES;
    return [{ ...badCondition, node, smallGroup: isSmall ? 'NodePool' : undefined }];
  });
  const sickByNodePool = groupBy(sick, ({ node }) => nodePoolNameOf(node));
  const everywhere = epidemic(sick.length, counted.length, 'the cluster');
  const stopped = nodePools.flatMap(({ name }) => {
    const cause =
      everywhere ??
      epidemic(sickByNodePool.get(name)?.length ?? 0, byNodePool.get(name)?.length ?? 0, `NodePool ${name}`);
    return cause ? [[name, cause] as const] : [];
  });
  return { sick, stopped: new Map(stopped) };
}

function epidemic(sick: number, all: number, where: string): string | undefined {
  if (all <= SMALL_GROUP_NODES || sick <= all * UNHEALTHY_SHARE_MAX) return undefined;
  return `${sick} of the ${all} nodes of ${where} are unhealthy, which is more than ${UNHEALTHY_SHARE_MAX * 100}%`;
}

/** Whether repair considers the node. One that never worked is its launch's concern, and an eviction is no fault. */
function counts(node: Node, nowMs: number): boolean {
  if (hasNeverBeenReady(node) || isBeingDeleted(node) || isDoomed(node, nowMs)) return false;
  return node.ready || !isSpot(node) || nowMs - (node.readyChangedAtMs ?? 0) >= SPOT_DOUBT_MS;
}
