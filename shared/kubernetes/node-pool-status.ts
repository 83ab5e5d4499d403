import { z } from 'zod';
import type { Condition } from '../model/notice.js';
import { type KubernetesApi, pathOf } from './api.js';

const WRITE_ATTEMPTS_MAX = 3;

const storedCondition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().default(''),
  observedGeneration: z.number().optional(),
  lastTransitionTime: z.string().optional(),
});

const statusView = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string().optional(),
    generation: z.number().optional(),
    resourceVersion: z.string().optional(),
  }),
  status: z
    .object({
      conditions: z.array(storedCondition).catch([]),
      nodes: z.number().optional(),
      resources: z.record(z.string(), z.unknown()).optional(),
    })
    .catch({ conditions: [] }),
});

/** The part of a NodePool that can be read however wrong its spec is. */
export type StatusView = z.output<typeof statusView>;

/** What a NodePool holds, with its resources as Kubernetes quantities. */
export interface Usage {
  readonly nodes: number;
  readonly resources: Readonly<Record<string, string>>;
}

export function parseStatusView(nodePool: unknown): StatusView {
  return statusView.parse(nodePool);
}

export function isCurrent({ metadata, status }: StatusView, conditions: readonly Condition[], usage?: Usage): boolean {
  const isStored = (wanted: Condition): boolean =>
    status.conditions.some(
      (stored) =>
        stored.type === wanted.type &&
        stored.status === wanted.status &&
        stored.reason === wanted.reason &&
        stored.message === wanted.message &&
        stored.observedGeneration === metadata.generation,
    );
  if (!conditions.every(isStored)) return false;
  if (!usage) return true;
  const names = Object.keys({ ...status.resources, ...usage.resources });
  return status.nodes === usage.nodes && names.every((name) => status.resources?.[name] === usage.resources[name]);
}

/**
 * Conditions of other types stay. A patch replaces the whole list and two ticks write to it, so each
 * names the version that it read. One that keeps losing leaves the write to its next tick.
 */
export async function writeConditions(
  api: KubernetesApi,
  seen: StatusView,
  wanted: readonly Condition[],
  nowMs: number,
  usage?: Usage,
): Promise<void> {
  const { name, uid, generation } = seen.metadata;
  let view: StatusView | undefined = seen;
  for (let attempt = 0; view && attempt < WRITE_ATTEMPTS_MAX; attempt++) {
    const gone = Object.fromEntries(Object.keys(view.status.resources ?? {}).map((resource) => [resource, null]));
    const status = {
      conditions: mergeConditions(view, wanted, nowMs),
      ...(usage && { nodes: usage.nodes, resources: { ...gone, ...usage.resources } }),
    };
    const patch = { metadata: { resourceVersion: view.metadata.resourceVersion }, status };
    const reply = await api.request('PATCH', `${pathOf('NodePool', { name })}/status`, patch, [404, 409]);
    if (reply.status !== 409) return;
    const latest = await api.list('NodePool', { fieldSelector: `metadata.name=${name}` });
    // Stop if the spec has changed, since these conditions describe the earlier one.
    view = latest
      .map(parseStatusView)
      .find(({ metadata }) => metadata.uid === uid && metadata.generation === generation);
  }
}

function mergeConditions({ metadata, status }: StatusView, wanted: readonly Condition[], nowMs: number): object[] {
  const byType = new Map(status.conditions.map((stored) => [stored.type, stored]));
  for (const condition of wanted) {
    const stored = byType.get(condition.type);
    const since = stored?.status === condition.status ? stored.lastTransitionTime : undefined;
    const lastTransitionTime = since ?? new Date(nowMs).toISOString();
    byType.set(condition.type, { ...condition, observedGeneration: metadata.generation, lastTransitionTime });
  }
  return [...byType.values()];
}
