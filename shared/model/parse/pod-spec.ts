import { z } from 'zod';
import { DEFAULT_SCHEDULER, type HostPort, type PodSpec, type PodVolume } from '../pod.js';
import { TAINT_EFFECTS, type Toleration } from '../taints.js';
import { mapping, name, oneOf, text, withWarning } from './fields.js';
import { affinity, type Subject, spreadConstraint, toAffinities, toSpread } from './placement.js';
import { effectiveRequests, type Granted, isSidecar, podResources, resourceNeeds } from './requests.js';
import { equalities, nodeSelector } from './selectors.js';

const portNumber = z.int().min(0).max(65_535).nullish();
const optionalText = z.string().nullish();

export const container = mapping(
  {
    name: optionalText,
    resources: resourceNeeds,
    restartPolicy: optionalText,
    ports: z
      .array(
        mapping(
          { containerPort: portNumber, hostPort: portNumber, hostIP: optionalText, protocol: optionalText },
          'name',
        ),
      )
      .nullish(),
  },
  `args command env envFrom image imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy restartPolicyRules
   securityContext startupProbe stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices
   volumeMounts workingDir`,
);

const toleration = mapping(
  {
    key: optionalText,
    operator: oneOf(['', 'Equal', 'Exists', 'Gt', 'Lt']).nullish(),
    value: text.nullish(),
    effect: oneOf(['', ...TAINT_EFFECTS]).nullish(),
  },
  'tolerationSeconds',
).refine(({ key, operator }) => key || operator === 'Exists', {
  path: ['operator'],
  error: 'must be Exists when there is no key',
});

export const claimTemplateSpec = z.object({ storageClassName: optionalText }).nullish();

const volume = z.object({
  name,
  persistentVolumeClaim: z.object({ claimName: name }).nullish(),
  ephemeral: z.object({ volumeClaimTemplate: z.object({ spec: claimTemplateSpec }) }).nullish(),
  azureDisk: z.unknown().optional(),
});

export const podSpec = mapping(
  {
    containers: z.array(container).min(1, 'needs at least one container'),
    initContainers: z.array(container).nullish(),
    resources: resourceNeeds,
    overhead: podResources,
    nodeName: optionalText,
    nodeSelector,
    affinity,
    tolerations: z.array(toleration).nullish(),
    topologySpreadConstraints: z.array(spreadConstraint).nullish(),
    hostNetwork: z.boolean().nullish(),
    volumes: z.array(volume).nullish(),
    schedulerName: optionalText,
    schedulingGates: z.array(z.unknown()).nullish(),
    priority: z.int().nullish(),
    priorityClassName: optionalText,
    restartPolicy: optionalText,
    terminationGracePeriodSeconds: z.int().nullish(),
    resourceClaims: z.array(z.unknown()).nullish(),
    workloadRef: z.unknown().optional(),
    schedulingGroup: z.unknown().optional(),
    runtimeClassName: withWarning(
      z.string(),
      "is not honoured: the class's overhead and scheduling rules are not added",
    ),
  },
  `activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers
   hostAliases hostIPC hostPID hostUsers hostname hostnameOverride imagePullSecrets os preemptionPolicy readinessGates
   securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain`,
);

export type WrittenPodSpec = z.output<typeof podSpec>;

export function toPodSpec(spec: WrittenPodSpec, pod: Subject & { name: string }, granted?: Granted): PodSpec {
  return {
    requests: effectiveRequests(spec, granted),
    nodeSelector: equalities(spec.nodeSelector),
    ...toAffinities(spec.affinity, pod),
    tolerations: tolerationsOf(spec),
    topologySpread: (spec.topologySpreadConstraints ?? []).map((constraint) => toSpread(constraint, pod)),
    hostPorts: hostPortsOf(spec),
    volumes: volumesOf(spec, pod.name),
    schedulerName: spec.schedulerName || DEFAULT_SCHEDULER,
    gated: Boolean(spec.schedulingGates?.length),
    priority: spec.priority ?? 0,
    priorityClassName: spec.priorityClassName || undefined,
    gracePeriodSeconds: gracePeriodOf(spec),
    runsOnce: spec.restartPolicy === 'Never' || spec.restartPolicy === 'OnFailure' || undefined,
    unmodelled: unmodelledIn(spec),
  };
}

/** Kubernetes reads a negative one as a second. */
function gracePeriodOf({ terminationGracePeriodSeconds: seconds }: WrittenPodSpec): number {
  return (seconds ?? 0) < 0 ? 1 : (seconds ?? 30);
}

function tolerationsOf({ tolerations }: WrittenPodSpec): Toleration[] {
  return (tolerations ?? [])
    .filter((toleration) => !comparesNumbers(toleration))
    .map(({ key, operator, value, effect }) => ({
      key: key ?? '',
      operator: operator === 'Exists' ? 'Exists' : 'Equal',
      value: value ?? '',
      effect: effect || undefined,
    }));
}

function comparesNumbers({ operator }: z.output<typeof toleration>): boolean {
  return operator === 'Gt' || operator === 'Lt';
}

function hostPortsOf({ containers, initContainers, hostNetwork }: WrittenPodSpec): HostPort[] {
  const hostPorts: HostPort[] = [];
  for (const { ports } of [...containers, ...(initContainers ?? []).filter(isSidecar)]) {
    for (const { containerPort, hostPort, hostIP, protocol } of ports ?? []) {
      const number = hostPort || (hostNetwork && containerPort);
      if (number) hostPorts.push({ address: hostIP || '0.0.0.0', number, protocol: protocol || 'TCP' });
    }
  }
  return hostPorts;
}

export function volumesOf({ volumes }: WrittenPodSpec, podName: string): PodVolume[] {
  const claims: PodVolume[] = [];
  for (const { name, persistentVolumeClaim, ephemeral } of volumes ?? []) {
    if (persistentVolumeClaim) claims.push(persistentVolumeClaim);
    else if (ephemeral) claims.push(templatedClaim(`${podName}-${name}`, ephemeral.volumeClaimTemplate.spec));
  }
  return claims;
}

export function templatedClaim(claimName: string, spec: z.output<typeof claimTemplateSpec>): PodVolume {
  return { claimName, template: { storageClassName: spec?.storageClassName ?? undefined } };
}

function unmodelledIn(spec: WrittenPodSpec): string[] {
  return [
    spec.resourceClaims?.length && 'resourceClaims',
    spec.workloadRef && 'workloadRef',
    spec.schedulingGroup && 'schedulingGroup',
    spec.tolerations?.some(comparesNumbers) && 'tolerations with Gt or Lt',
    spec.volumes?.some(({ azureDisk }) => azureDisk) && 'volumes.azureDisk',
  ].filter((field) => typeof field === 'string');
}
