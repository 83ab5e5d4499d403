import { compareImages, lineageOf } from '../model/image-names.js';
import type { Node } from '../model/node.js';
import { abridged } from '../model/text.js';
import { HOUR_MS } from '../model/time.js';
import type { Images } from '../state/image-record.js';
import type { Fleet } from './sightings.js';
import { nodesByImage } from './sightings.js';

/** Two of AKS's weekly releases. infra/modules/log-alerts.bicep has the same limit. */
const LAG_MAX_MS = 14 * 24 * HOUR_MS;

/** By image of Joiner's nodes: for how long a newer one has been out, whatever keeps the nodes from it. */
export function imageLagsMs({ images }: Images, fleet: Fleet, nowMs: number): Map<string, number> {
  const lagOf = (image: string, nodes: readonly Node[]): number => {
    const newer = Object.entries(images).filter(
      ([name]) => lineageOf(name) === lineageOf(image) && compareImages(name, image) > 0,
    );
    // An image that was there before Joiner has no time of its own.
    const oldestMs = Math.min(...nodes.map(({ createdAtMs = nowMs }) => createdAtMs));
    return nowMs - Math.min(nowMs, ...newer.map(([, { seenAtMs }]) => seenAtMs || oldestMs));
  };
  return new Map([...nodesByImage(fleet)].map(([image, nodes]) => [image, lagOf(image, nodes)]));
}

export function unpatchedWarning(images: Images, fleet: Fleet, nowMs: number): string | undefined {
  const old = [...imageLagsMs(images, fleet, nowMs)].filter(([, lagMs]) => lagMs > LAG_MAX_MS).map(([image]) => image);
  if (old.length === 0) return undefined;
  return `Nodes still run ${abridged(old.sort(), 3)}, although a newer image has been out for over 14 days. A dry run of the upgrade workflow says what keeps them, unless that is a rejected image or a pin`;
}
