import pLimit from 'p-limit';
import { type KubernetesApi, pathOf } from '../../shared/kubernetes/api.js';
import type { EmulatorClock } from '../clock.js';
import {
  admissionStatus,
  awaitsRecovery,
  nextProbe,
  probedStatus,
  runDurationMs,
  runningStatus,
  shutdownDurationMs,
  succeededStatus,
} from '../kubernetes/kubelet/pod-status.js';
import { isFinished, isReady, type Node, type Pod } from '../kubernetes/state/objects.js';

/** What a kubelet does to its pods, done through a real API server. */
export class RemotePods {
  private readonly limit = pLimit(16);

  constructor(
    private readonly api: KubernetesApi,
    private readonly clock: EmulatorClock,
  ) {}

  async advance(node: Node, pods: readonly Pod[]): Promise<void> {
    const nowMs = this.clock.nowMs();
    const admitted = pods.filter((pod) => pod.status.startTime && !isFinished(pod));
    const updates = pods
      .filter((pod) => !pod.metadata.deletionTimestamp && !isFinished(pod))
      .flatMap((pod) => {
        const status = nextStatus(pod, node, admitted, nowMs);
        if (status && status.phase !== 'Failed' && !pod.status.startTime) admitted.push(pod);
        return status ? [{ pod, status }] : [];
      });
    await this.limit.map(updates, ({ pod: { metadata }, status }) => {
      const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status };
      return this.api.request('PATCH', `${pathOf('Pod', metadata)}/status`, patch, [404, 409]);
    });
    await this.removeAll(pods.filter((pod) => hasShutDown(pod, nowMs)));
  }

  async removeAll(pods: readonly Pod[]): Promise<void> {
    await this.limit.map(pods, ({ metadata }) => {
      const options = {
        apiVersion: 'v1',
        kind: 'DeleteOptions',
        gracePeriodSeconds: 0,
        preconditions: { uid: metadata.uid },
      };
      return this.api.request('DELETE', pathOf('Pod', metadata), options, [404, 409]);
    });
  }
}

function nextStatus(pod: Pod, node: Node, admitted: readonly Pod[], nowMs: number): Pod['status'] | undefined {
  const { phase, startTime } = pod.status;
  if (awaitsRecovery(pod) && isReady(node)) return runningStatus(pod, nowMs);
  if (phase === 'Running') {
    const ranMs = nowMs - Date.parse(String(startTime));
    if (ranMs >= (runDurationMs(pod) ?? Infinity)) return succeededStatus(pod, nowMs);
    const probe = nextProbe(pod);
    return probe && nowMs >= probe.atMs ? probedStatus(pod, probe.ready, nowMs) : undefined;
  }
  if (!isReady(node) && !pod.spec.hostNetwork) return undefined;
  const admission = admissionStatus(pod, node, admitted, nowMs);
  return admission.phase === 'Failed' && !startTime ? admission : runningStatus(pod, nowMs);
}

function hasShutDown(pod: Pod, nowMs: number): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
  if (!deletionTimestamp || !deletionGracePeriodSeconds) return false;
  return nowMs >= Date.parse(String(deletionTimestamp)) - deletionGracePeriodSeconds * 1000 + shutdownDurationMs(pod);
}
