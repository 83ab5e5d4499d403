import { type AgentPool, nodesOf } from '../model/agent-pool.js';
import { compareImages, compareVersions, releaseOf } from '../model/image-names.js';
import { LABEL } from '../model/labels.js';
import { templateNamed } from '../model/templates.js';
import type { Snapshot } from '../state/snapshot.js';
import { kindOfPool } from './kinds.js';
import type { ImageChoice, ImageChooser } from './sources.js';
import { verdictOf } from './verdicts.js';
import { isBehind, wasBornBehind, wasBornFor } from './versions.js';

/**
 * Whether the pool's image and version will do for another node. It is passed over only for a successor
 * that would be better, or else every launch would use up a pool slot.
 */
export function isCurrentEnough(pool: AgentPool, snapshot: Snapshot, chooser: ImageChooser): boolean {
  const template = templateNamed(pool.labels[LABEL.nodePool], snapshot.cluster);
  const pin = template?.nodeClass.imageVersion;
  // A snapshot fixes the Kubernetes version too, so a pin holds both.
  if (pin !== undefined) return pool.image === undefined || releaseOf(pool.image) === pin;
  const next = template ? chooser.choose(pool.size, kindOfPool(pool), template) : { standing: 'untried' as const };
  return !gainsImage(pool, next, snapshot) && !gainsVersion(pool, next, snapshot);
}

function gainsImage(pool: AgentPool, next: ImageChoice, { images, cluster }: Snapshot): boolean {
  if (!pool.image || !next.image || compareImages(pool.image, next.image) === 0 || wasBornFor(pool, next.image))
    return false;
  const verdict = verdictOf(pool.image, images);
  if (verdict === 'rejected') return next.standing !== 'rejected';
  // No canary will ever judge an untried image that has a successor, so only a node that works speaks for it.
  if (verdict === 'untried' && next.standing === 'untried')
    return compareImages(pool.image, next.image) < 0 && !nodesOf(pool.name, cluster.nodes).some(({ ready }) => ready);
  return next.standing === 'approved' && (verdict === 'untried' || compareImages(pool.image, next.image) < 0);
}

function gainsVersion(pool: AgentPool, { source, standing }: ImageChoice, { managedCluster }: Snapshot): boolean {
  if (!isBehind(pool, managedCluster) || wasBornBehind(pool, managedCluster) || standing === 'rejected') return false;
  return !source || compareVersions(pool.version ?? '0', source.version ?? '0') < 0;
}
