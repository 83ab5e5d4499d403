import { z } from 'zod';
import { isFinished, type Pod, podKey } from '../pod.js';
import { podTemplate } from './controller.js';
import { conditions, count, isTrue, type Metadata, mapping, metadata, name, namespaceOf, ownerIn } from './fields.js';
import { claimTemplateSpec, templatedClaim, toPodSpec, volumesOf } from './pod-spec.js';
import { type ObjectIndex, reader } from './reader.js';

export const REPLICAS_MAX = 200_000;

/** A controller that keeps a number of identical pods running. */
export interface Workload {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly owner?: Pod['owner'];
  readonly replicas: number;
  readonly firstOrdinal: number;
  replica(podName: string): Pod;
}

const replicas = count.max(REPLICAS_MAX).nullish();
const claimTemplates = z.array(z.object({ metadata: z.object({ name }), spec: claimTemplateSpec })).nullish();

const replicated = z.object({
  metadata,
  spec: mapping(
    {
      replicas,
      template: podTemplate,
      volumeClaimTemplates: claimTemplates,
      ordinals: z.object({ start: count.max(2 ** 31).nullish() }).nullish(),
    },
    `selector strategy updateStrategy minReadySeconds revisionHistoryLimit paused progressDeadlineSeconds serviceName
     podManagementPolicy persistentVolumeClaimRetentionPolicy`,
  ),
});

const job = z.object({
  metadata,
  spec: mapping(
    { parallelism: replicas, completions: count.nullish(), suspend: z.boolean().nullish(), template: podTemplate },
    `selector manualSelector activeDeadlineSeconds backoffLimit backoffLimitPerIndex maxFailedIndexes completionMode
     podFailurePolicy podReplacementPolicy successPolicy ttlSecondsAfterFinished managedBy`,
  ),
  status: z.object({ succeeded: count.nullish(), conditions }).nullish(),
});

/** StatefulSets come first, as their pods' names are fixed. */
export function readWorkloads(index: ObjectIndex): Workload[] {
  const readReplicated = (group: string, kind: string): Workload[] =>
    index.read(
      `${group}/${kind}`,
      reader(replicated, ({ metadata, spec }) => toWorkload(kind, metadata, spec)),
    );
  return [
    ...readReplicated('apps', 'StatefulSet'),
    ...readReplicated('apps', 'Deployment'),
    ...readReplicated('apps', 'ReplicaSet'),
    ...readReplicated('', 'ReplicationController'),
    ...index.read('batch/Job', reader(job, jobToWorkload)),
  ];
}

function jobToWorkload({ metadata, spec, status }: z.output<typeof job>): Workload {
  const ended = status?.conditions?.some(
    (condition) => ['Complete', 'Failed'].includes(condition.type) && isTrue(condition),
  );
  const parallelism = spec.parallelism ?? 1;
  const succeeded = status?.succeeded ?? 0;
  // Without `completions`, the first success ends the Job.
  const remaining = (spec.completions ?? (succeeded > 0 ? 0 : parallelism)) - succeeded;
  const labels = {
    'job-name': metadata.name,
    'batch.kubernetes.io/job-name': metadata.name,
    ...spec.template.metadata?.labels,
  };
  return toWorkload('Job', metadata, {
    replicas: ended || spec.suspend ? 0 : Math.max(0, Math.min(parallelism, remaining)),
    template: { ...spec.template, metadata: { ...spec.template.metadata, labels } },
  });
}

function toWorkload(kind: string, metadata: Metadata, spec: z.output<typeof replicated>['spec']): Workload {
  const { template } = spec;
  const { name } = metadata;
  const namespace = namespaceOf(metadata);
  const labels = template.metadata?.labels ?? {};
  const annotations = template.metadata?.annotations ?? {};
  const claims = spec.volumeClaimTemplates ?? [];
  const shared = toPodSpec(template.spec, { namespace, name, labels });
  const ownsClaims = claims.length > 0 || shared.volumes.some((volume) => volume.template);

  // A claim template replaces the pod's volume of the same name.
  const volumes = template.spec.volumes?.filter(
    (volume) => !claims.some((claim) => claim.metadata.name === volume.name),
  );
  const specOf = (podName: string): Pod['spec'] => ({
    ...shared,
    volumes: [
      ...claims.map((claim) => templatedClaim(`${claim.metadata.name}-${podName}`, claim.spec)),
      ...volumesOf({ ...template.spec, volumes }, podName),
    ],
  });

  return {
    kind,
    namespace,
    name,
    owner: ownerIn(metadata),
    replicas: typeof metadata.deletionTimestamp === 'number' ? 0 : (spec.replicas ?? 1),
    firstOrdinal: spec.ordinals?.start ?? 0,
    replica: (podName) => ({
      uid: `${namespace}/${podName}`,
      namespace,
      name: podName,
      labels,
      annotations,
      owner: { kind, name },
      spec: ownsClaims ? specOf(podName) : shared,
      nodeName: template.spec.nodeName || undefined,
      phase: 'Pending',
      ready: false,
      unschedulable: false,
    }),
  };
}

/** How many pods each workload lacks. One that another workload controls is counted through that one. */
export function shortfalls(workloads: readonly Workload[], pods: readonly Pod[]): Map<Workload, number> {
  const byKey = new Map(workloads.map((workload) => [`${workload.kind}/${podKey(workload)}`, workload]));

  function controllerOf({ namespace, owner }: Pick<Pod, 'namespace' | 'owner'>): Workload | undefined {
    if (!owner) return undefined;
    const direct = byKey.get(`${owner.kind}/${namespace}/${owner.name}`);
    if (direct || owner.kind !== 'ReplicaSet') return direct;
    // A Deployment names its ReplicaSets after itself, so they need not be in the input.
    return byKey.get(`Deployment/${namespace}/${owner.name.slice(0, owner.name.lastIndexOf('-'))}`);
  }

  const missing = new Map(
    workloads.filter((workload) => !controllerOf(workload)).map((workload) => [workload, workload.replicas]),
  );
  for (const pod of pods) {
    const controller = controllerOf(pod);
    if (!controller || !countsAsReplica(pod)) continue;
    const top = controllerOf(controller) ?? controller;
    const count = missing.get(top);
    if (count) missing.set(top, count - 1);
  }
  return missing;
}

/** A StatefulSet waits for a pod's name to be free; other controllers replace a leaving pod at once. */
function countsAsReplica(pod: Pod): boolean {
  return pod.owner?.kind === 'StatefulSet' || (!isFinished(pod) && pod.deletionAtMs === undefined);
}

/** The missing pods, each named `<workload>-<n>` with the lowest numbers still free. */
export function makeReplicas(missing: ReadonlyMap<Workload, number>, existing: readonly Pod[]): Pod[] {
  const taken = new Set(existing.map(podKey));
  const made: Pod[] = [];
  for (const [workload, count] of missing) {
    const end = workload.kind === 'StatefulSet' ? workload.firstOrdinal + workload.replicas : Number.POSITIVE_INFINITY;
    const total = made.length + count;
    for (let ordinal = workload.firstOrdinal; made.length < total && ordinal < end; ordinal++) {
      const pod = workload.replica(`${workload.name}-${ordinal}`);
      if (taken.has(pod.uid)) continue;
      taken.add(pod.uid);
      made.push(pod);
    }
  }
  return made;
}
