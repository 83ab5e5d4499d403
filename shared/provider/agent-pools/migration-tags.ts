import type { AgentPool } from '../../model/agent-pool.js';
import type { Labels } from '../../model/labels.js';
import { POOL_TAGS_MAX } from '../../model/node-pool.js';

const WORKFLOW_TAG = 'migration-workflow';
const WRITE_TAG = 'migration-write';
export const MIGRATION_TAGS: readonly string[] = [WORKFLOW_TAG, WRITE_TAG];

/** They confer no ownership. They tell a pool that a migration created from one that somebody gave the same name. */
export function migrationTags(workflow: string): Labels {
  return { [WORKFLOW_TAG]: workflow };
}

export function migrationOf({ tags }: AgentPool): string | undefined {
  return tags[WORKFLOW_TAG];
}

/** Signs a write that grows the operator's pool, with the ETag that it replaces. A pool with no room goes without. */
export function signature({ tags }: AgentPool, etag: string): Labels {
  return WRITE_TAG in tags || Object.keys(tags).length < POOL_TAGS_MAX ? { [WRITE_TAG]: etag } : {};
}

/** Whether it was a migration's write that replaced this ETag. */
export function isSigned({ tags }: AgentPool, etag: string): boolean {
  return tags[WRITE_TAG] === etag;
}
