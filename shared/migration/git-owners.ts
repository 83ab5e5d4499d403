import { z } from 'zod';
import { quoted } from '../model/text.js';

const tagsAndLabels = z.record(z.string(), z.string()).catch({});
const listedNodePool = z.object({
  metadata: z.object({
    name: z.string(),
    labels: tagsAndLabels,
    annotations: tagsAndLabels,
    managedFields: z.array(z.object({ manager: z.string().catch('') })).catch([]),
  }),
});
type Metadata = z.output<typeof listedNodePool>['metadata'];

/** What the snapshot lacks: the NodePools' metadata, and AKS's setting. */
export interface RawNap {
  /** As the API lists them. */
  readonly nodePools: readonly unknown[];
  readonly defaultNodePools?: 'Auto' | 'None';
}

/** A tool that would put a NodePool back as it is in Git. */
export interface GitOwner {
  /** Such as `Flux Kustomization flux-system/apps`. */
  readonly title: string;
  /** What keeps it from reverting an edit, as an instruction. */
  readonly suspend: string;
}

export interface Provenance {
  readonly nodePool: string;
  /** One of AKS's default NodePools, whose Helm and Flux labels are not the operator's. */
  readonly fromAks: boolean;
  readonly owner?: GitOwner;
}

const FLUX_KINDS = [
  { kind: 'Kustomization', group: 'kustomize.toolkit.fluxcd.io', manager: 'kustomize-controller' },
  { kind: 'HelmRelease', group: 'helm.toolkit.fluxcd.io', manager: 'helm-controller' },
] as const;

export function provenanceOf({ nodePools }: RawNap): Provenance[] {
  return nodePools.flatMap((listed) => {
    const metadata = listedNodePool.safeParse(listed).data?.metadata;
    if (!metadata) return [];
    const fromAks = metadata.annotations['meta.helm.sh/release-name']?.startsWith('aks-managed-') ?? false;
    // An operator's tool may have taken one of AKS's NodePools over, and left AKS's labels on it.
    const flux = fluxOwner(metadata, fromAks ? FLUX_KINDS.slice(0, 1) : FLUX_KINDS);
    const owner = flux ?? argoOwner(metadata) ?? (fromAks ? undefined : helmOwner(metadata));
    return [{ nodePool: metadata.name, fromAks, owner }];
  });
}

function fluxOwner(metadata: Metadata, kinds: readonly (typeof FLUX_KINDS)[number][]): GitOwner | undefined {
  const { labels, annotations, managedFields } = metadata;
  for (const { kind, group, manager } of kinds) {
    if ([labels, annotations].some((each) => each[`${group}/reconcile`] === 'disabled')) continue;
    const [name, namespace = 'flux-system'] = [labels[`${group}/name`], labels[`${group}/namespace`]];
    const verb = `flux suspend ${kind.toLowerCase()}`;
    if (name) {
      const suspend = `Run \`${verb} ${quoted(name)} --namespace ${quoted(namespace)}\``;
      return { title: `Flux ${kind} ${namespace}/${name}`, suspend };
    }
    if (managedFields.some((field) => field.manager === manager))
      return {
        title: `a Flux ${kind}`,
        suspend: `Find it with \`flux get all --all-namespaces\` and run \`${verb}\` on it`,
      };
  }
  return undefined;
}

function argoOwner({ labels, annotations, managedFields }: Metadata): GitOwner | undefined {
  const tracked =
    annotations['argocd.argoproj.io/tracking-id']?.split(':', 1)[0] || labels['argocd.argoproj.io/instance'];
  if (!tracked && !managedFields.some(({ manager }) => manager.startsWith('argocd'))) return undefined;
  // Helm charts set the last label too, so it names an Application only when Argo CD is known to write here.
  // An Application outside Argo CD's own namespace is tracked as `namespace_name`.
  const name = (tracked ?? labels['app.kubernetes.io/instance'])?.replace('_', '/');
  if (!name) {
    const suspend = 'Find it with `argocd app list` and run `argocd app set --sync-policy none` on it';
    return { title: 'an Argo CD Application', suspend };
  }
  return { title: `Argo CD Application ${name}`, suspend: `Run \`argocd app set ${quoted(name)} --sync-policy none\`` };
}

function helmOwner({ annotations }: Metadata): GitOwner | undefined {
  const { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace = 'default' } = annotations;
  if (!name) return undefined;
  return {
    title: `Helm release ${namespace}/${name}`,
    suspend: `Helm has no suspend, so pause whatever runs \`helm upgrade ${quoted(name)} --namespace ${quoted(namespace)}\``,
  };
}
