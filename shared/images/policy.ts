import { compareImages, lineageOf, releaseOf } from '../model/image-names.js';
import type { NodeClass, NodePool } from '../model/node-pool.js';
import type { Images } from '../state/image-record.js';
import type { Snapshot } from '../state/snapshot.js';
import { isRejected } from './verdicts.js';

export interface ImageGoal {
  readonly image: string;
  /** It needs a canary before any other node gets it. */
  readonly untried: boolean;
}

/** The newest image of the lineage that has passed, and is old enough for this NodePool. */
export function approvedImage(lineage: string, nodePool: NodePool, snapshot: ImageFacts): string | undefined {
  return Object.entries(snapshot.images.images)
    .filter(([name, { verdict }]) => verdict === 'approved' && lineageOf(name) === lineage)
    .map(([name]) => name)
    .filter((name) => isRipe(name, nodePool, snapshot))
    .sort(compareImages)
    .at(-1);
}

/** The newest image of the lineage, while it awaits a canary and is old enough for this NodePool. */
export function untriedImage(lineage: string, nodePool: NodePool, snapshot: ImageFacts): string | undefined {
  const { images } = snapshot;
  const newest = images.newest[lineage];
  const isUntried = newest && images.images[newest]?.verdict === 'untried' && !isRejected(newest, images);
  return isUntried && isRipe(newest, nodePool, snapshot) ? newest : undefined;
}

/** What a node that runs `current` should run instead, if anything. A pin that cannot be reached moves no node. */
export function imageGoal(
  current: string,
  nodePool: NodePool,
  nodeClass: NodeClass,
  snapshot: ImageFacts,
): ImageGoal | undefined {
  const lineage = lineageOf(current);
  const { imageVersion } = nodeClass;
  if (imageVersion !== undefined) {
    const image = `${lineage}-${imageVersion}`;
    return releaseOf(current) !== imageVersion && isReachable(image, snapshot) ? { image, untried: false } : undefined;
  }
  const image = untriedImage(lineage, nodePool, snapshot) ?? approvedImage(lineage, nodePool, snapshot);
  if (!image || compareImages(current, image) >= 0 || !isReachable(image, snapshot)) return undefined;
  return { image, untried: snapshot.images.images[image]?.verdict === 'untried' };
}

/** Whether the node was bought to try this image, and the image has been rejected. */
export function isCanaryOfRejected(node: string, image: string, images: Images): boolean {
  const entry = images.images[image];
  return (entry?.canaries?.includes(node) ?? false) && isRejected(image, images);
}

/** The approved image, for a node that is ahead of it. */
export function wayBack(current: string, nodePool: NodePool, snapshot: ImageFacts): ImageGoal | undefined {
  const image = approvedImage(lineageOf(current), nodePool, snapshot);
  return image && isReachable(image, snapshot) ? { image, untried: false } : undefined;
}

/** Whether a pool could have had a better image than this. Before the first verdict there is none. */
export function isUnproven(image: string | undefined, { images }: Images): boolean {
  const judged = Object.entries(images).filter(([, { verdict }]) => verdict !== 'untried');
  const hasPassed = judged.some(([name, { verdict }]) => verdict === 'approved' && name === image);
  return judged.length > 0 && !hasPassed;
}

type ImageFacts = Pick<Snapshot, 'images' | 'pools' | 'nowMs'>;

export function isRipe(image: string, { minImageAgeMs = 0 }: NodePool, { images, nowMs }: ImageFacts): boolean {
  return nowMs - (images.images[image]?.seenAtMs ?? nowMs) >= minImageAgeMs;
}

function isReachable(image: string, { images, pools }: ImageFacts): boolean {
  const sources = [...Object.values(images.snapshots), ...pools];
  return images.newest[lineageOf(image)] === image || sources.some((source) => source.image === image);
}
