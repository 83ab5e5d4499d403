import { z } from 'zod';
import { customResourceDefinitions } from '../model/crds.js';
import { describeNeed } from '../model/kubernetes-role.js';
import { findDenied } from './access.js';
import { type KubernetesApi, pathOf } from './api.js';

const CRDS_PATH = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const WRITES = [
  { verb: 'patch', group: 'karpenter.sh', resource: 'nodepools' },
  { verb: 'create', group: 'karpenter.sh', resource: 'nodepools' },
  { verb: 'create', group: 'karpenter.azure.com', resource: 'aksnodeclasses' },
  { verb: 'create', group: 'apiextensions.k8s.io', resource: 'customresourcedefinitions' },
];
/** What kubectl and Karpenter keep about the live object. */
const BOOKKEEPING =
  /^(kubectl\.kubernetes\.io\/last-applied-configuration|karpenter\.[a-z.]+\/[a-z]+-hash(-version)?)$/;

const texts = z.record(z.string(), z.string());

/** A NodePool or an AKSNodeClass as its author would write it, with the fields that Joiner does not know. */
export const manifestSchema = z.object({
  apiVersion: z.string(),
  kind: z.enum(['AKSNodeClass', 'NodePool']),
  metadata: z.object({ name: z.string(), labels: texts.optional(), annotations: texts.optional() }),
  spec: z.record(z.string(), z.unknown()).default({}),
});
export type Manifest = z.output<typeof manifestSchema>;

const liveness = z.object({
  metadata: z.object({ resourceVersion: z.string(), deletionTimestamp: z.string().nullish() }),
});

export interface LiveManifest extends Manifest {
  readonly resourceVersion: string;
  readonly terminating: boolean;
}

/** The classes come first, so that no NodePool is created before its class. */
export async function listManifests(api: KubernetesApi): Promise<LiveManifest[]> {
  const objects = await Promise.all([api.list('AKSNodeClass'), api.list('NodePool')]);
  return objects.flat().map((object) => {
    const { resourceVersion, deletionTimestamp } = liveness.parse(object).metadata;
    return { ...manifestSchema.parse(object), resourceVersion, terminating: Boolean(deletionTimestamp) };
  });
}

export function portable({ apiVersion, kind, metadata, spec }: Manifest): Manifest {
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => !BOOKKEEPING.test(key));
  const annotations = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  return { apiVersion, kind, metadata: { ...metadata, annotations }, spec };
}

export function titleOf({ kind, metadata }: Manifest): string {
  return `${kind} ${metadata.name}`;
}

export interface ManifestPatch {
  readonly annotations: Readonly<Record<string, string | null>>;
  readonly spec: object;
}

/** Says whether it was applied. It is not if the object has changed since it was read. */
export async function patchManifest(
  api: KubernetesApi,
  { kind, metadata, resourceVersion }: LiveManifest,
  { annotations, spec }: ManifestPatch,
): Promise<boolean> {
  const body = { metadata: { resourceVersion, annotations }, spec };
  return (await api.request('PATCH', pathOf(kind, metadata), body, [404, 409])).status < 300;
}

/** Installs Joiner's CRDs if the kind is not served. Kubernetes takes a moment to serve them, so the caller retries. */
export async function createManifest(api: KubernetesApi, manifest: Manifest): Promise<void> {
  const { status } = await api.request('POST', pathOf(manifest.kind), manifest, [404, 409]);
  if (status === 404) await installCrds(api);
}

/** Installs Joiner's CRDs, and keeps any that the cluster already has. */
export async function installCrds(api: KubernetesApi): Promise<void> {
  for (const definition of customResourceDefinitions()) await api.request('POST', CRDS_PATH, definition, [409]);
}

/** The writes to manifests and CRDs that RBAC denies Joiner. */
export async function forbiddenWrites(api: KubernetesApi, { creating }: { creating: boolean }): Promise<string[]> {
  const needed = WRITES.filter(({ verb }) => creating || verb !== 'create');
  return (await findDenied(api, needed)).map(describeNeed);
}
