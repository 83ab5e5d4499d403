import { adjust } from '../model/collections.js';
import { LABEL } from '../model/labels.js';
import { isBeingDeleted, type Node } from '../model/node.js';
import type { NodePool } from '../model/node-pool.js';
import type { Reason } from '../scheduling/types.js';
import type { Proposal } from './proposals.js';
import type { DisruptionInput } from './types.js';

/** Whether the node works and is to stay. It errs on the low side, since it decides what may be removed. */
export function isServing(node: Node, { managed, leaving, doomed }: DisruptionInput): boolean {
  const { name, ready } = node;
  return ready && !isBeingDeleted(node) && managed.has(name) && !leaving.has(name) && !doomed?.has(name);
}

/** Keeps the moves of one decision from taking a NodePool below `joiner/min-nodes`. */
export class Minimums {
  private readonly serving = new Map<string | undefined, number>();

  constructor(input: DisruptionInput) {
    for (const node of input.cluster.nodes) {
      if (isServing(node, input)) adjust(this.serving, node.labels[LABEL.nodePool], 1);
    }
  }

  check(proposal: Proposal): Reason | undefined {
    for (const [{ name, minNodes }, loss] of lossesOf(proposal)) {
      if (!minNodes || (this.serving.get(name) ?? 0) - loss >= minNodes) continue;
      return { code: 'Minimum', message: `NodePool ${name} would have fewer nodes than joiner/min-nodes: ${minNodes}` };
    }
    return undefined;
  }

  spend(proposal: Proposal): void {
    for (const [{ name }, loss] of lossesOf(proposal)) adjust(this.serving, name, -loss);
  }
}

/** How many nodes each NodePool loses. A gain is no credit for other moves, since this one may yet be dropped. */
function lossesOf({ sources, replacements }: Proposal): [NodePool, number][] {
  const losses = new Map<NodePool, number>();
  for (const { nodePool } of sources) if (nodePool) adjust(losses, nodePool, 1);
  for (const { offering } of replacements) adjust(losses, offering.nodePool, -1);
  return [...losses].filter(([, loss]) => loss > 0);
}
