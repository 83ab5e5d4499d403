import { z } from 'zod';
import { parseStored, unreadable } from '../../storage/document.js';
import type { ClusterAccess } from './context.js';

// A workflow that the admin API has accepted is on record here until the queue starts it.

const request = z.object({ formatVersion: z.literal(1), type: z.string(), requestedAtMs: z.number() });
export type WorkflowRequest = z.output<typeof request>;

export function recordRequest(cluster: ClusterAccess, id: string, type: string): Promise<void> {
  const record: WorkflowRequest = { formatVersion: 1, type, requestedAtMs: cluster.ports.clock.nowMs() };
  return cluster.ports.store.overwrite(keyOf(cluster, id), JSON.stringify(record));
}

export async function findRequest(cluster: ClusterAccess, id: string): Promise<WorkflowRequest | undefined> {
  const stored = await cluster.ports.store.read(keyOf(cluster, id));
  return stored && parseStored(stored.text, request, unreadable(keyOf(cluster, id)));
}

export function forgetRequest(cluster: ClusterAccess, id: string): Promise<void> {
  return cluster.ports.store.delete(keyOf(cluster, id));
}

function keyOf({ settings }: ClusterAccess, id: string): string {
  return `clusters/${settings.name}/requests/${id}.json`;
}
