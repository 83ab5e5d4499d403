import type { ManagedCluster } from '../catalog/types.js';
import type { AgentPool } from '../model/agent-pool.js';
import { baseImageOf, compareVersions } from '../model/image-names.js';
import type { Labels } from '../model/labels.js';
import { POOL_TAGS_MAX } from '../model/node-pool.js';

/**
 * Written when a pool is created, and never again: `<origin> <image it was to get>`. The origin is the control
 * plane's version, or `snapshot`: that brings its own version, and AKS forgets it at the pool's next image upgrade.
 */
const BIRTH_TAG = 'joiner-born';

type ControlPlane = Pick<ManagedCluster, 'version'>;

/** A pool that has no room for the tag goes without. */
export function withBirthTag(tags: Labels, origin = '', image = ''): Labels {
  return hasRoom(tags) ? { ...tags, [BIRTH_TAG]: `${origin} ${image}`.trimEnd() } : tags;
}

/** By a patch, too. */
export function isBehind(pool: Pick<AgentPool, 'version'>, { version }: ControlPlane): boolean {
  return pool.version !== undefined && version !== undefined && compareVersions(pool.version, version) < 0;
}

/** It was created under this very control plane version, so a new pool would be no better. A snapshot brings its own. */
export function wasBornBehind(pool: AgentPool, controlPlane: ControlPlane): boolean {
  if (!isBehind(pool, controlPlane) || pool.snapshotId !== undefined) return false;
  const birth = pool.tags[BIRTH_TAG];
  if (birth !== undefined) return birth.split(' ')[0] === controlPlane.version;
  return !hasRoom(pool.tags) && minorsBehind(pool, controlPlane) === 0;
}

/** It was to get this image. If AKS gave it another, so it would a new pool. */
export function wasBornFor(pool: AgentPool, image: string): boolean {
  const wanted = pool.tags[BIRTH_TAG]?.split(' ')[1];
  return (wanted && baseImageOf(wanted)) === image;
}

export function minorsBehind(pool: Pick<AgentPool, 'version'>, controlPlane: ControlPlane): number {
  return Number(controlPlane.version?.split('.')[1]) - Number(pool.version?.split('.')[1]) || 0;
}

function hasRoom(tags: Labels): boolean {
  return Object.keys(tags).length < POOL_TAGS_MAX;
}
