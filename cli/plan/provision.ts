import { wantsNode } from '../../shared/model/pod.js';
import { censusOfNodes } from '../../shared/provisioning/node-groups/members.js';
import { planWithNodeGroups } from '../../shared/provisioning/node-groups/top-up.js';
import type { Outcome, Scene } from '../../shared/reporting/repack/outcome.js';
import { withStorage } from '../../shared/reporting/repack/storage.js';
import { fleetNodeOf } from '../../shared/scheduling/fleet.js';
import { headroomPods } from '../../shared/scheduling/headroom.js';

/** Finds room for the pending pods and for each NodePool's headroom. */
export function provision(scene: Scene, warn: (warning: string) => void): Outcome {
  const cluster = withStorage(scene.cluster, warn);
  const pods = [...cluster.pods.filter(wantsNode), ...headroomPods(cluster.nodePools)];
  const fleet = cluster.nodes.map(fleetNodeOf);
  const plan = planWithNodeGroups({ pods, fleet, cluster, market: scene.market }, censusOfNodes(cluster, Date.now()));
  return { cluster, plan, assumptions: [] };
}
