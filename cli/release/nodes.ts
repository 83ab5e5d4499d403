import type { KubernetesApi } from '../../shared/kubernetes/api.js';
import { editNode } from '../../shared/kubernetes/nodes.js';
import { undoSurges } from '../../shared/kubernetes/surge.js';
import { type AgentPool, isBusy } from '../../shared/model/agent-pool.js';
import { LABEL } from '../../shared/model/labels.js';
import type { Node } from '../../shared/model/node.js';
import { MOVE_ANNOTATION } from '../../shared/model/node.js';
import { abridged, counted } from '../../shared/model/text.js';
import { isHeld, marksOn } from './node-marks.js';
import type { Findings, Step } from './step.js';

export function findNodeSteps(api: KubernetesApi, nodes: readonly Node[], pools: readonly AgentPool[]): Findings {
  const poolsByName = new Map(pools.map((pool) => [pool.name, pool]));
  const steps = nodes.flatMap((node): Step[] => {
    const changes = marksOn(node)?.changes;
    const obstacle = obstacleTo(node, poolsByName.get(node.labels[LABEL.agentPool] ?? ''));
    return changes ? [{ kind: 'Node', name: node.name, changes, obstacle, apply: () => release(api, node) }] : [];
  });
  const held = nodes.filter(isHeld).map(({ name }) => name);
  const warning = `Removing the finalizer makes ${counted(held.length, 'deleted Node')} go (${abridged(held, 5)}). Kubernetes then removes the pods left there, past any disruption budget, so drain first. The VMs stay, and are billed until you delete them.`;
  return { steps, warnings: held.length > 0 ? [warning] : [] };
}

/** Pods must not be let onto a machine that is on its way out. */
function obstacleTo({ annotations }: Node, pool: AgentPool | undefined): string | undefined {
  if (!(MOVE_ANNOTATION in annotations) || !pool || !isBusy(pool)) return undefined;
  return `it was leaving and its agent pool is ${pool.state}, so AKS may be deleting its VM; run again afterwards`;
}

async function release(api: KubernetesApi, seen: Node): Promise<undefined> {
  if (MOVE_ANNOTATION in seen.annotations) await undoSurges(api, seen.name);
  await editNode(api, seen.name, (node) => {
    if (isHeld(node) && !isHeld(seen)) throw new Error('it has just been deleted, so it would go; run again');
    return marksOn(node)?.edit;
  });
}
