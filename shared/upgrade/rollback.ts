import { isServingWell } from '../disruption/drain/unneeded.js';
import { type ForcedDisruption, freeNodes, isAllowed } from '../disruption/forced/detect.js';
import { FORCED_DRAIN_MS } from '../disruption/forced/repairs.js';
import { nodeProtection } from '../disruption/protection.js';
import { isCanaryOfRejected } from '../images/policy.js';
import { STEADY_MS } from '../images/sightings.js';
import { isBeingDeleted, type Node } from '../model/node.js';
import type { Pod } from '../model/pod.js';
import { hasBeenReadyFor } from '../model/time.js';
import { nodePoolOf, type Snapshot } from '../state/snapshot.js';
import { blamedPods, isWorkloadPod, nodesRunning, revisionOf, suspectsOn } from './blame.js';
import { imageOf } from './drift.js';

/** The failed canaries that are to go at once. One whose pods work is merely out of date, and waits its turn. */
export function failedCanaries(snapshot: Snapshot): ForcedDisruption[] {
  const { images, ledger, cluster, authority, nowMs } = snapshot;
  const ofGoals = new Set(
    Object.values(images.goals).flatMap(({ halt, canaries = [], passed }) => (halt && !passed ? canaries : [])),
  );
  const hasFailedAsCanary = (node: Node): boolean =>
    ofGoals.has(node.name) || isCanaryOfRejected(node.name, imageOf(node, snapshot) ?? '', images);
  // Its pods are to go back to the node that they came from, once that is in service again.
  if (ledger.moves.some(({ held }) => held)) return [];
  const isFree = freeNodes(ledger, { ...snapshot, ...cluster });
  return cluster.nodes
    .filter((node) => !(node.ready && nodeProtection(node)))
    .filter(
      (node) =>
        hasFailedAsCanary(node) && isFree(node) && !isBeingDeleted(node) && !isServingWell(node, cluster.pods, nowMs),
    )
    .map((node): ForcedDisruption => {
      // Only the user's own setting forces the drain of a node that is up.
      const afterMs = node.ready ? nodePoolOf(node, cluster.nodePools)?.terminationGracePeriodMs : FORCED_DRAIN_MS;
      return { node, reason: 'Rejected', forceAfterMs: Number.isFinite(afterMs) ? afterMs : undefined };
    })
    .filter((disruption) => isAllowed(disruption, authority, cluster.nodePools));
}

/** An image that passed with no pod is judged by the first workloads that get it. Without a `blamed` pod it is proven. */
export function lateVerdicts(snapshot: Snapshot): { image: string; blamed?: Pod }[] {
  const { images, cluster, nowMs } = snapshot;
  return Object.keys(images.images)
    .filter((image) => images.images[image]?.unproven)
    .flatMap((image) => {
      const nodes = new Set(nodesRunning(image, snapshot));
      const working = cluster.pods.filter((pod) => pod.ready && nodes.has(pod.nodeName ?? ''));
      const revisions = new Set(working.map(revisionOf));
      const blamed = blamedPods(suspectsOn(nodes, {}, snapshot), nowMs).find((pod) => !revisions.has(revisionOf(pod)));
      return blamed || working.some((pod) => isWorkloadPod(pod) && hasBeenReadyFor(pod, STEADY_MS, nowMs))
        ? [{ image, blamed }]
        : [];
    });
}
