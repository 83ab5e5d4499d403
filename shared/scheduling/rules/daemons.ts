import { LABEL } from '../../model/labels.js';
import { type Pod, podKey } from '../../model/pod.js';
import type { Topology } from '../state/topology.js';
import type { Reason } from '../types.js';
import { checkHostPorts } from './host-ports.js';

/** What the DaemonSet pods of a new node would have against a pod. */
export function checkDaemons(pod: Pod, daemons: readonly Pod[], topology: Topology): Reason | undefined {
  const repels = (owner: Pod, other: Pod): boolean =>
    topology.termsOf(owner).antiAffinity.some(({ set }) => set.has(other));
  const other = daemons.find((daemon) => repels(pod, daemon) || repels(daemon, pod));
  if (!other) return checkHostPorts(pod.spec, daemons);
  return {
    code: 'PodAntiAffinity',
    message: `anti-affinity keeps the pod apart from DaemonSet ${podKey(other)}, which runs on these nodes; narrow the term`,
  };
}

/** Whether one of these pods meets the affinity of a pod that must share a node. */
export function hasCompanion(pod: Pod, others: readonly Pod[], topology: Topology): boolean {
  return topology.termsOf(pod).affinity.some(({ key, set }) => key === LABEL.hostname && others.some(set.has));
}
