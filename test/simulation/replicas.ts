// What a workload's users see of it. In a life a workload, its PodDisruptionBudget and its pods' label `app` share a name.
import {
  controllerOf,
  isActive,
  isReady,
  type Kinds,
  type Pod,
  readySinceMs,
  scaled,
} from '../../emulator/kubernetes/state/objects.js';
import { isExcluded, SECOND } from './facts.js';
import type { Witness } from './witness.js';

export type Controller = Kinds['Deployment'] | Kinds['StatefulSet'];

export const appOf = (pod: Pod) => pod.metadata.labels?.app ?? '';

/** The pod's Deployment or StatefulSet, also once its ReplicaSet has released it. */
export function workloadOf({ kubernetes }: Witness, pod: Pod): Controller | undefined {
  return kubernetes.get('Deployment', appOf(pod)) ?? kubernetes.get('StatefulSet', appOf(pod));
}

export function replicasOf({ kubernetes }: Witness, app: string): Pod[] {
  return kubernetes.list('Pod').filter((pod) => appOf(pod) === app && isActive(pod));
}

/** Ready for its workload's `minReadySeconds`, wherever it is. With its old role the app cannot read those. */
export function isServing(witness: Witness, pod: Pod): boolean {
  const minReadySeconds = witness.hasOldRole ? 0 : (workloadOf(witness, pod)?.spec.minReadySeconds ?? 0);
  return isActive(pod) && isReady(pod) && witness.nowMs() >= readySinceMs(pod) + minReadySeconds * SECOND;
}

/** Serving, on a Ready node that load balancers may use. */
export function isAvailable(witness: Witness, pod: Pod): boolean {
  const node = witness.kubernetes.get('Node', pod.spec.nodeName ?? '');
  return node !== undefined && isReady(node) && !isExcluded(node) && isServing(witness, pod);
}

/** The Ready pods that the workload's PodDisruptionBudget asks for, if it has one. */
export function budgetFloor({ kubernetes }: Witness, { metadata, spec }: Controller): number | undefined {
  const budget = kubernetes.get('PodDisruptionBudget', metadata.name);
  if (!budget) return undefined;
  const { replicas = 0 } = spec;
  const { minAvailable, maxUnavailable = 0 } = budget.spec;
  return minAvailable === undefined ? replicas - scaled(maxUnavailable, replicas) : scaled(minAvailable, replicas);
}

/** The available pods that the workload's own rolling update would keep, with one pod allowed to go at least. */
export function rollingFloor(workload: Controller, replicas = workload.spec.replicas ?? 0): number {
  const { strategy } = (workload as Kinds['Deployment']).spec;
  const maxUnavailable = workload.kind === 'StatefulSet' ? 1 : (strategy?.rollingUpdate?.maxUnavailable ?? '25%');
  return replicas - Math.max(1, scaled(maxUnavailable, replicas, Math.floor));
}

/** Whether a second pod may safely run beside a single one, is sure to be scheduled, and the app is permitted to start it. */
export function canSurge(witness: Witness, workload: Controller): boolean {
  const { strategy, template } = (workload as Kinds['Deployment']).spec;
  return (
    !witness.hasOldRole &&
    scaled(strategy?.rollingUpdate?.maxSurge ?? 0, 1) > 0 &&
    !template.spec?.topologySpreadConstraints &&
    !template.spec?.volumes?.some((volume) => volume.persistentVolumeClaim)
  );
}

/** Work that would have to start again from its beginning. */
export function runsOnce(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'Job' || pod.spec.restartPolicy !== 'Always';
}

/** No controller would replace it. */
export function isBare(witness: Witness, pod: Pod): boolean {
  return !controllerOf(pod) && !workloadOf(witness, pod);
}
