import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { DaemonSet, Pod, PodDisruptionBudget, PodSpec } from '../pod.js';
import type { Resources } from '../resources.js';
import type { TaintEffect, Toleration } from '../taints.js';
import {
  conditions,
  count,
  countOrPercentage,
  isTrue,
  labels,
  mapping,
  metadata,
  namespaceOf,
  oneOf,
  ownerOf,
  timestamp,
} from './fields.js';
import { likenessOf } from './likeness.js';
import { podSpec, toPodSpec } from './pod-spec.js';
import { isStored, type Reader, reader } from './reader.js';
import { type Granted, maxResources, podResources } from './requests.js';
import { labelSelector } from './selectors.js';

const containerStatuses = z
  .array(
    z.object({
      name: z.string(),
      allocatedResources: podResources,
      resources: z.object({ requests: podResources }).nullish(),
    }),
  )
  .nullish();

const podStatus = z.object({
  phase: oneOf(['Pending', 'Running', 'Succeeded', 'Failed', 'Unknown']).nullish(),
  nominatedNodeName: z.string().nullish(),
  startTime: timestamp,
  conditions,
  resize: z.string().nullish(),
  containerStatuses,
  initContainerStatuses: containerStatuses,
});

const pod = mapping({ metadata, spec: podSpec, status: podStatus.nullish() }, 'apiVersion kind');

/** What tells one replica from the next. */
const replica = z.object({
  metadata,
  spec: podSpec.pick({ nodeName: true }),
  status: podStatus.omit({ containerStatuses: true, initContainerStatuses: true }).nullish(),
});

const readReplica = reader(replica, (written) => written);
const readWholePod = reader(pod, (written) => written);

/** In characters of their keys. A reader may live as long as its instance does. */
const SPECS_KEPT = { maxSize: 2 ** 24, sizeCalculation: (_: PodSpec, key: string): number => key.length };

/** Pods read by one reader share their equal specs, and a stored pod's is parsed only when first seen. */
export function podReader(): Reader<Pod> {
  const byLikeness = new LRUCache<string, PodSpec>(SPECS_KEPT);
  const byValue = new LRUCache<string, PodSpec>(SPECS_KEPT);

  function sharedSpecOf({ metadata, spec: written, status }: z.output<typeof pod>): PodSpec {
    const subject = { namespace: namespaceOf(metadata), name: metadata.name, labels: metadata.labels ?? {} };
    const spec = toPodSpec(written, subject, status ? grantedBy(status) : undefined);
    const key = JSON.stringify(spec);
    const shared = byValue.get(key) ?? spec;
    byValue.set(key, shared);
    return shared;
  }

  return (body, findings) => {
    const likeness = isStored(body) ? likenessOf(body) : undefined;
    const known = likeness && byLikeness.get(likeness);
    if (known) {
      const written = readReplica(body, findings);
      return written && toPod(written, known);
    }
    const written = readWholePod(body, findings);
    if (!written) return undefined;
    const spec = sharedSpecOf(written);
    if (likeness) byLikeness.set(likeness, spec);
    return toPod(written, spec);
  };
}

function toPod({ metadata, spec: { nodeName }, status }: z.output<typeof replica>, spec: PodSpec): Pod {
  const namespace = namespaceOf(metadata);
  const annotations = metadata.annotations ?? {};
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const isMirror = 'kubernetes.io/config.mirror' in annotations;
  return {
    uid: metadata.uid || `${namespace}/${metadata.name}`,
    resourceVersion: metadata.resourceVersion ?? undefined,
    namespace,
    name: metadata.name,
    labels: metadata.labels ?? {},
    annotations,
    owner: isMirror ? { kind: 'Node', name: nodeName ?? '' } : ownerOf(metadata),
    spec,
    nodeName: nodeName || undefined,
    nominatedNodeName: status?.nominatedNodeName || undefined,
    phase: status?.phase ?? 'Pending',
    ready: isTrue(ready),
    readyChangedAtMs: ready?.lastTransitionTime ?? undefined,
    unschedulable: !isTrue(scheduled) && scheduled?.reason === 'Unschedulable',
    createdAtMs: metadata.creationTimestamp ?? undefined,
    scheduledAtMs: (isTrue(scheduled) ? scheduled?.lastTransitionTime : undefined) ?? undefined,
    startedAtMs: status?.startTime ?? undefined,
    deletionAtMs: metadata.deletionTimestamp ?? undefined,
  };
}

function grantedBy(status: z.output<typeof podStatus>): Granted {
  const byContainer = new Map<string, Resources>();
  for (const container of [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])]) {
    const held = container.resources?.requests ?? container.allocatedResources;
    if (held) byContainer.set(container.name, maxResources(held, container.allocatedResources ?? {}));
  }
  const pending = status.conditions?.find(({ type }) => type === 'PodResizePending');
  return { byContainer, resizeInfeasible: (pending?.reason ?? status.resize) === 'Infeasible' };
}

export const podTemplate = mapping({
  metadata: z.object({ labels, annotations: labels }).nullish(),
  spec: podSpec,
});

function tolerating(effect: TaintEffect, ...conditions: string[]): Toleration[] {
  return conditions.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', value: '', effect }));
}

const daemonSet = z.object({
  metadata,
  spec: mapping({ template: podTemplate }, 'selector updateStrategy minReadySeconds revisionHistoryLimit'),
});

export const readDaemonSet = reader(daemonSet, ({ metadata, spec: { template } }): DaemonSet => {
  const namespace = namespaceOf(metadata);
  const podLabels = template.metadata?.labels ?? {};
  const spec = toPodSpec(template.spec, { namespace, name: metadata.name, labels: podLabels });
  const tolerations = [
    ...spec.tolerations,
    ...tolerating('NoExecute', 'not-ready', 'unreachable'),
    ...tolerating('NoSchedule', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'),
    ...(template.spec.hostNetwork ? tolerating('NoSchedule', 'network-unavailable') : []),
  ];
  return { namespace, name: metadata.name, podLabels, spec: { ...spec, tolerations } };
});

const disruptionBudget = z.object({
  metadata,
  spec: mapping({
    selector: labelSelector,
    minAvailable: countOrPercentage,
    maxUnavailable: countOrPercentage,
    unhealthyPodEvictionPolicy: z.string().nullish(),
  }).nullish(),
  status: z
    .object({ disruptionsAllowed: count.nullish(), currentHealthy: count.nullish(), desiredHealthy: count.nullish() })
    .nullish(),
});

export const readDisruptionBudget = reader(
  disruptionBudget,
  ({ metadata, spec, status }): PodDisruptionBudget => ({
    namespace: namespaceOf(metadata),
    name: metadata.name,
    selector: spec?.selector ?? undefined,
    disruptionsAllowed: status?.disruptionsAllowed ?? undefined,
    currentHealthy: status?.currentHealthy ?? undefined,
    desiredHealthy: status?.desiredHealthy ?? undefined,
    minAvailable: spec?.minAvailable ?? undefined,
    maxUnavailable: spec?.maxUnavailable ?? undefined,
    alwaysEvictsUnhealthy: spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow',
  }),
);
