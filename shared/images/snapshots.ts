import { type AgentPool, isBusy } from '../model/agent-pool.js';
import type { Cluster } from '../model/cluster.js';
import { groupBy } from '../model/collections.js';
import { compareImages, compareVersions, lineageOf, releaseOf, type Source } from '../model/image-names.js';
import type { Templates } from '../model/templates.js';
import { HOUR_MS } from '../model/time.js';
import { kindKey } from './kinds.js';
import { approvedImage, isRipe } from './policy.js';
import { type ImageFacts, listSources, sourceOf } from './sources.js';
import { verdictOf } from './verdicts.js';

/** The approved image and the one before it, so that a pin can take a fleet back. */
const APPROVED_KEPT = 2;
/** A launch may be about to use it. */
const YOUNG_MS = HOUR_MS;

type Holdings = Omit<ImageFacts, 'managedCluster'> & { readonly cluster: Templates };
type Content = Omit<Source, 'from' | 'name'>;

/** An idle pool for each approved or pinned image of which there is no snapshot yet. */
export function snapshotsToTake({ images, pools, cluster }: Omit<Holdings, 'nowMs'>): Source[] {
  const due: Source[] = [];
  for (const source of pools.filter((pool) => !isBusy(pool)).flatMap((pool) => sourceOf(pool) ?? [])) {
    const isWanted = verdictOf(source.image, images) === 'approved' || isPinned(source.image, cluster);
    if (isWanted && ![...Object.values(images.snapshots), ...due].some((taken) => covers(taken, source)))
      due.push(source);
  }
  return due;
}

export function snapshotsToCollect(
  snapshot: ImageFacts & { readonly cluster: Templates & Pick<Cluster, 'problems'> },
): string[] {
  const { images, pools, cluster, nowMs } = snapshot;
  if (mayHideAPin(cluster)) return [];

  const usable = listSources(snapshot).filter(({ from }) => from === 'snapshot');
  const needed = [...groupBy(usable, kindKey).values()].flatMap((kin) => neededOf(kin, snapshot));
  // AKS does not say that a pool outlives the snapshot that it came from.
  const parents = pools.map(({ snapshotId }) => snapshotId?.split('/').at(-1)?.toLowerCase());
  const kept = new Set([...needed.map(({ name }) => name), ...parents]);
  return Object.entries(images.snapshots)
    .filter(([name, { takenAtMs }]) => !kept.has(name) && nowMs - takenAtMs >= YOUNG_MS)
    .map(([name]) => name);
}

/** An empty pool that is the only way left to an image that new nodes should get. */
export function isLastSource(pool: AgentPool, holdings: Holdings): boolean {
  const { images, pools, cluster } = holdings;
  const source = sourceOf(pool);
  if (!source) return false;
  const { image } = source;
  const isApproved = cluster.nodePools.some(
    (nodePool) => approvedImage(lineageOf(image), nodePool, holdings) === image,
  );
  // Of several empty ones, the first by name stays.
  const lasting = pools.filter(({ name, count }) => name !== pool.name && (count > 0 || name < pool.name));
  const others = [...Object.values(images.snapshots), ...lasting.flatMap((other) => sourceOf(other) ?? [])];
  return (isApproved || isPinned(image, cluster)) && !others.some((other) => holdsSame(other, source));
}

/** Of the snapshots of one kind, the best first. */
function neededOf(kin: readonly Source[], holdings: Holdings): Source[] {
  const { images, pools, cluster } = holdings;
  const best = kin.filter((poolSnapshot) => kin.find(({ image }) => image === poolSnapshot.image) === poolSnapshot);
  const approved = best
    .filter(({ image }) => verdictOf(image, images) === 'approved')
    .sort((a, b) => compareImages(b.image, a.image));
  return [
    ...approved.slice(0, APPROVED_KEPT),
    ...cluster.nodePools.flatMap((nodePool) => approved.find(({ image }) => isRipe(image, nodePool, holdings)) ?? []),
    // One of an image that a pool still runs would only be taken again.
    ...best.filter(({ image }) => isPinned(image, cluster) || pools.some((pool) => pool.image === image)),
  ];
}

export function isPinned(image: string, { nodeClasses }: Templates): boolean {
  return nodeClasses.some(({ imageVersion }) => imageVersion === releaseOf(image));
}

function holdsSame(a: Content, b: Content): boolean {
  return a.image === b.image && kindKey(a) === kindKey(b);
}

export function covers(poolSnapshot: Content, source: Content): boolean {
  return holdsSame(poolSnapshot, source) && compareVersions(poolSnapshot.version ?? '0', source.version ?? '0') >= 0;
}

/** The pin or the minimum age of an object that cannot be read is unknown. */
export function mayHideAPin({ problems }: Pick<Cluster, 'problems'>): boolean {
  return problems.some(
    ({ severity, object }) => severity === 'error' && ['AKSNodeClass', 'NodePool'].includes(object.kind),
  );
}
