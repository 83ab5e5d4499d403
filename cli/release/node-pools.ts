import { undoPatch } from '../../orchestrations/disable-nap/edits.js';
import type { KubernetesApi } from '../../shared/kubernetes/api.js';
import { type LiveManifest, listManifests, patchManifest } from '../../shared/kubernetes/manifests.js';
import { messageOf } from '../../shared/model/errors.js';
import type { Findings, Step } from './step.js';

const ATTEMPTS_MAX = 5;
const CHANGES = ['the edits of a migration'];

/** A migration that was cut short leaves NodePools limited to nothing and tainted, so that NAP could launch no node. */
export async function findNodePoolSteps(api: KubernetesApi): Promise<Findings> {
  try {
    return { steps: (await listNodePools(api)).flatMap((nodePool) => stepFor(api, nodePool) ?? []) };
  } catch (error) {
    return { steps: [], errors: [`The NodePools were not looked at: ${messageOf(error)}`] };
  }
}

function stepFor(api: KubernetesApi, nodePool: LiveManifest): Step | undefined {
  const { name } = nodePool.metadata;
  const step: Step = { kind: 'NodePool', name, changes: CHANGES, apply: () => restore(api, name) };
  try {
    return undoPatch(nodePool) && step;
  } catch (error) {
    return { ...step, obstacle: messageOf(error) };
  }
}

async function restore(api: KubernetesApi, name: string): Promise<undefined> {
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    const nodePool = (await listNodePools(api)).find(({ metadata }) => metadata.name === name);
    const patch = nodePool && undoPatch(nodePool);
    if (!patch || (await patchManifest(api, nodePool, patch))) return;
  }
  throw new Error(`it changed under ${ATTEMPTS_MAX} edits in a row`);
}

async function listNodePools(api: KubernetesApi): Promise<LiveManifest[]> {
  return (await listManifests(api)).filter(({ kind }) => kind === 'NodePool');
}
