import { readCluster } from '../../kubernetes/read.js';
import { measure } from '../../metrics.js';
import { ownerOf } from '../../model/agent-pool.js';
import type { Templates } from '../../model/templates.js';
import { MINUTE_MS, SECOND_MS } from '../../model/time.js';
import type { Images } from '../../state/image-record.js';
import type { ClusterContext } from '../../state/io/context.js';
import { readAuthority } from '../../state/io/gate.js';
import { refusal } from '../../state/modes.js';
import { enqueueFor, IMAGE_WATCH } from '../../work.js';
import { channelWarning } from '../aks-upgrades.js';
import { baselineFindings } from '../baselines.js';
import { baselineOf, type Fleet, forgetOld, imageLagsMs, unpatchedWarning } from '../sightings.js';
import { snapshotsToTake } from '../snapshots.js';
import type { ImageFacts } from '../sources.js';
import { readReleases, tellCluster } from './releases.js';
import { keepSnapshots } from './snapshots.js';

/** Between two checks that the timer did not ask for. */
const EARLY_CHECK_GAP_MS = 5 * MINUTE_MS;

/** The timer's check of node images: what is released, what is approved, and which snapshots there should be. */
export async function watchImages(context: ClusterContext): Promise<void> {
  const { installation } = context;
  const nowMs = context.nowMs();
  const before = await context.images.change((images) => Object.assign(images, { checkedAtMs: nowMs }));
  const managedCluster = await context.managedCluster();
  const pools = await context.pools.list();
  const cluster = await readCluster(context.kubernetes, { Node: {}, NodePool: {}, AKSNodeClass: {} });
  const images = await readReleases(context, { installation, pools, cluster });
  await context.images.change((latest) => forgetOld(latest, pools));

  const message = channelWarning(managedCluster);
  if (message && (hasPins(cluster) || pools.some((pool) => ownerOf(pool) === installation)))
    await tellCluster(context, { type: 'Warning', reason: 'NodeImageChannelOn', message });
  const unpatched = unpatchedWarning(images, { installation, pools, cluster }, nowMs);
  if (unpatched) await tellCluster(context, { type: 'Warning', reason: 'NodesUnpatched', message: unpatched });
  // Pods may be waiting for a pinned image that has just come within reach.
  const isNews = JSON.stringify(before.newest) !== JSON.stringify(images.newest);
  if (isNews && hasPins(cluster)) await enqueueFor(context, 'provision');
  if (await maySnapshot(context)) await keepSnapshots(context, { images, pools, managedCluster, cluster, nowMs });
}

/** Returns the record, and asks for a check ahead of the timer if a baseline is due a verdict or an image a snapshot. */
export async function keepUpWithImages(
  context: ClusterContext,
  fleet: Fleet & { readonly cluster: Templates },
): Promise<Images> {
  const images = await context.images.read();
  const nowMs = context.nowMs();
  measure(
    context,
    'joiner_node_image_lag_seconds',
    Math.max(0, ...imageLagsMs(images, fleet, nowMs).values()) / SECOND_MS,
    {},
  );
  if (!mayCheckEarly(context, images)) return images;
  const lacksSnapshot = !images.snapshotFault && snapshotsToTake({ ...fleet, images }).length > 0;
  const unjudged = [...baselineOf(images, fleet), ...baselineFindings(images, fleet, nowMs)];
  if (unjudged.length > 0 || (lacksSnapshot && (await maySnapshot(context)))) await checkEarly(context, images);
  return images;
}

/** What a pin is judged by. Nothing if there is no pin, or AKS has yet to be asked. */
export async function readPinFacts(context: ClusterContext, cluster: Templates): Promise<ImageFacts | undefined> {
  if (!hasPins(cluster)) return undefined;
  const images = await context.images.read();
  if (Object.keys(images.newest).length === 0) {
    await checkEarly(context, images);
    return undefined;
  }
  const managedCluster = await context.managedCluster();
  return { images, managedCluster, pools: managedCluster.pools, nowMs: context.nowMs() };
}

export async function checkEarly(context: ClusterContext, images: Images): Promise<void> {
  if (mayCheckEarly(context, images)) await enqueueFor(context, IMAGE_WATCH);
}

function mayCheckEarly({ ports }: ClusterContext, { checkedAtMs = -Infinity }: Images): boolean {
  return ports.clock.nowMs() - checkedAtMs >= EARLY_CHECK_GAP_MS;
}

async function maySnapshot(context: ClusterContext): Promise<boolean> {
  return !refusal(await readAuthority(context), 'launch');
}

function hasPins({ nodeClasses }: Templates): boolean {
  return nodeClasses.some(({ imageVersion }) => imageVersion !== undefined);
}
