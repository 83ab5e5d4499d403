import type { Cluster } from '../model/cluster.js';
import { type Controller, topOwnerOf } from '../model/controller.js';
import type { Pod } from '../model/pod.js';
import { matches } from '../model/requirements.js';
import { rulesBeyondNode } from '../provisioning/placing.js';

const SHARED_ACCESS = ['ReadWriteMany', 'ReadOnlyMany'];

/** Why a pod's successor cannot start while the pod still runs, if it cannot. */
export function surgeObstacles(cluster: Cluster): (pod: Pod, controller?: Controller) => string | undefined {
  const sharedClaims = new Set(
    cluster.volumeClaims
      .filter(({ accessModes }) => accessModes.some((mode) => SHARED_ACCESS.includes(mode)))
      .map(({ namespace, name }) => `${namespace}/${name}`),
  );
  return (pod, controller) => {
    const kind = topOwnerOf(pod)?.kind;
    if (controller?.noSurge) return controller.noSurge;
    if (!controller && kind !== 'Deployment') return `Joiner surges no ${kind}`;
    if (!controller || cluster.podsAreReadOnly) return 'Joiner lacks a permission of infra/rbac.yaml';
    // A claim that is made from a template is the pod's own, and its successor gets another.
    const disk = pod.spec.volumes.find(
      ({ claimName, template }) => !template && !sharedClaims.has(`${pod.namespace}/${claimName}`),
    );
    if (disk) return `its volume ${disk.claimName} attaches to one node at a time`;
    if (pod.spec.unmodelled[0]) return `it has ${pod.spec.unmodelled[0]}`;
    // Moves are planned as if the pod had gone. A rule by hostname changes nothing, since its node is tainted anyway.
    const key = rulesBeyondNode(pod.spec).find(
      ({ selector }) => selector && matches(selector, pod.labels),
    )?.topologyKey;
    return key && `its rules for ${key} could keep a second pod pending`;
  };
}
