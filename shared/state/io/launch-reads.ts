import { cached, spaced } from '../../cached.js';
import type { KubernetesApi } from '../../kubernetes/api.js';
import { readCluster, UNBOUND_PODS } from '../../kubernetes/read.js';
import type { WholeCluster } from '../../kubernetes/whole-cluster.js';
import type { Cluster } from '../../model/cluster.js';
import type { Pod } from '../../model/pod.js';
import { SECOND_MS } from '../../model/time.js';
import type { Clock } from '../../ports.js';

const LARGE_CLUSTER_PODS = 1000;
const LARGE_CLUSTER_GAP_MS = 5 * SECOND_MS;
/** A pod has waited for longer than this by the time its node has booted. */
const WAITING_PODS_AGE_MAX_MS = 20 * SECOND_MS;

/** Reads that launches share. In a burst dozens get nodes every few seconds, and each would list every pod. */
export interface LaunchReads {
  /** Every object, read after the call. */
  cluster(): Promise<Cluster>;
  /** By UID. */
  waitingPods(): Promise<ReadonlyMap<string, Pod>>;
}

export function launchReads(clock: Clock, kubernetes: KubernetesApi, wholeCluster: WholeCluster): LaunchReads {
  const gapMsAfter = ({ pods }: Cluster): number => (pods.length >= LARGE_CLUSTER_PODS ? LARGE_CLUSTER_GAP_MS : 0);
  return {
    cluster: spaced(clock, () => wholeCluster.read(), gapMsAfter),
    waitingPods: cached(clock, WAITING_PODS_AGE_MAX_MS, async () => {
      const { pods } = await readCluster(kubernetes, { Pod: UNBOUND_PODS });
      return new Map(pods.map((pod) => [pod.uid, pod]));
    }),
  };
}
