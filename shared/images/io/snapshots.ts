import { isRestError } from '@azure/core-rest-pipeline';
import type { Cluster } from '../../model/cluster.js';
import { messageOf, warnIn } from '../../model/errors.js';
import type { Source } from '../../model/image-names.js';
import type { Images } from '../../state/image-record.js';
import type { ClusterContext } from '../../state/io/context.js';
import { covers, snapshotsToCollect, snapshotsToTake } from '../snapshots.js';
import type { ImageFacts } from '../sources.js';
import { tellCluster } from './releases.js';

const PERMISSION_HINT = "Joiner needs Microsoft.ContainerService/snapshots/* on the cluster's resource group";

/** Takes the snapshots that are due, and collects those that nothing needs. */
export async function keepSnapshots(
  context: ClusterContext,
  seen: ImageFacts & { readonly cluster: Cluster },
): Promise<void> {
  const { images } = seen;
  const isIdle = Object.keys(images.snapshots).length === 0 && !images.snapshotFault;
  if (isIdle && snapshotsToTake(seen).length === 0) return;
  try {
    const listed = await relistSnapshots(context);
    for (const source of snapshotsToTake({ ...seen, images: listed })) await takeSnapshot(context, source);
    // Forgotten first, so that no launch picks one that is going. The next list finds any that stays.
    const unneeded = await context.images.change((latest) => {
      latest.snapshotFault = undefined;
      const names = snapshotsToCollect({ ...seen, images: latest });
      for (const name of names) delete latest.snapshots[name];
      return names;
    });
    for (const name of unneeded) {
      await context.snapshots
        .delete(name)
        .then(
          () => context.log.info(`Deleted the snapshot ${name}`),
          warnIn(context.log, `The snapshot ${name} could not be deleted`),
        );
    }
  } catch (error) {
    if (isPassing(error)) throw error;
    await noteSnapshotFault(context, error);
  }
}

/** Makes the record agree with Azure, where a snapshot may have been deleted, or taken with the reply lost. */
export async function relistSnapshots(context: ClusterContext): Promise<Images> {
  const listedAtMs = context.nowMs();
  const listed = await context.snapshots.list();
  return context.images.change((images) => {
    const since = Object.entries(images.snapshots).filter(([, { takenAtMs }]) => takenAtMs >= listedAtMs);
    const found = listed.map(
      ({ name, ...held }) => [name, images.snapshots[name] ?? { ...held, takenAtMs: listedAtMs }] as const,
    );
    images.snapshots = Object.fromEntries([...found, ...since]);
    return images;
  });
}

export async function takeSnapshot(context: ClusterContext, source: Source): Promise<Images> {
  const { name, ...held } = await context.snapshots.take(source, (await context.managedCluster()).region);
  const takenAtMs = context.nowMs();
  const images = await context.images.change((latest) => {
    latest.snapshots[name] = { ...held, takenAtMs };
    return latest;
  });
  if (!covers(held, source)) throw new Error(`agent pool ${source.name} no longer runs ${source.image}`);
  context.log.info(`Took the snapshot ${name} of agent pool ${source.name}, which runs ${source.image}`);
  return images;
}

export async function noteSnapshotFault(context: ClusterContext, error: unknown): Promise<Images> {
  const hint = isRestError(error) && error.statusCode === 403 ? `${PERMISSION_HINT}. ` : '';
  const message = `No node pool snapshot can be taken, so a new agent pool gets the newest image, tried or not. ${hint}Cause: ${messageOf(error)}`;
  await tellCluster(context, { type: 'Warning', reason: 'SnapshotFailed', message });
  return context.images.change((images) => Object.assign(images, { snapshotFault: message }));
}

/** Throttling, a locked pool, a server error or a lost reply. */
export function isPassing(error: unknown): boolean {
  if (!isRestError(error)) return error instanceof Error && error.name === 'AbortError';
  const { statusCode = 500 } = error;
  return /in progress/i.test(error.message) || statusCode === 409 || statusCode === 429 || statusCode >= 500;
}
