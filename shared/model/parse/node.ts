import { z } from 'zod';
import type { Node } from '../node.js';
import { TAINT_EFFECTS } from '../taints.js';
import { conditions, isTrue, metadata, oneOf, text } from './fields.js';
import { resourceList } from './quantity.js';
import { reader } from './reader.js';

/** Matched in any letter case, because unquoted in YAML they arrive as booleans. */
const STATUSES = ['True', 'False'] as const;

const node = z.object({
  metadata,
  spec: z
    .object({
      taints: z.array(z.object({ key: z.string(), value: text.nullish(), effect: oneOf(TAINT_EFFECTS) })).nullish(),
      unschedulable: z.boolean().nullish(),
      providerID: z.string().nullish(),
    })
    .nullish(),
  status: z
    .object({
      capacity: resourceList().nullish(),
      allocatable: resourceList().nullish(),
      conditions,
      volumesAttached: z.array(z.object({ name: z.string() })).nullish(),
    })
    .nullish(),
});

export const readNode = reader(node, ({ metadata, spec, status }): Node => {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return {
    name: metadata.name,
    uid: metadata.uid || metadata.name,
    resourceVersion: metadata.resourceVersion ?? '',
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    finalizers: metadata.finalizers ?? [],
    taints: (spec?.taints ?? []).map(({ key, value, effect }) => ({ key, value: value ?? '', effect })),
    cordoned: spec?.unschedulable ?? false,
    capacity: status?.capacity ?? status?.allocatable ?? {},
    allocatable: status?.allocatable ?? status?.capacity ?? {},
    ready: isTrue(ready),
    readyChangedAtMs: ready?.lastTransitionTime ?? undefined,
    conditions: (status?.conditions ?? [])
      .filter((condition) => condition !== ready)
      .map(({ type, status, message, lastTransitionTime }) => ({
        type,
        status: STATUSES.find((known) => known.toLowerCase() === status?.toLowerCase()) ?? 'Unknown',
        message: message ?? '',
        changedAtMs: lastTransitionTime ?? undefined,
      })),
    providerId: spec?.providerID || undefined,
    attachedVolumes: (status?.volumesAttached ?? []).map(({ name }) => name),
    createdAtMs: metadata.creationTimestamp ?? undefined,
    deletedAtMs: metadata.deletionTimestamp ?? undefined,
  };
});
