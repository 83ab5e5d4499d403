import { compareImages, lineageOf } from '../model/image-names.js';
import { hasNeverBeenReady, type Node } from '../model/node.js';
import { MINUTE_MS } from '../model/time.js';
import type { Images } from '../state/image-record.js';
import { type Fleet, nodesByImage, STEADY_MS } from './sightings.js';
import { isRejected, setVerdict } from './verdicts.js';

// A cluster's first image is approved with no canary. If it is bad, its snapshot keeps every new node from a good one.

/** Fewer could be bad luck with hardware. */
const FALLEN_NODES_MIN = 3;
/** Long enough for an evicted spot node to be gone, and for a reboot to be over. */
const FALLEN_MS = 5 * MINUTE_MS;

export const FALLEN_CAUSE = 'its nodes and their replacements did not stay Ready';

interface Finding {
  readonly image: string;
  readonly works: boolean;
}

/** The provisional images whose nodes have now shown whether they work. */
export function baselineFindings(images: Images, fleet: Fleet, nowMs: number): Finding[] {
  return [...nodesByImage(fleet)].flatMap(([image, nodes]): Finding[] => {
    if (!images.images[image]?.provisional) return [];
    if (nodes.some((node) => hasLasted(node, nowMs))) return [{ image, works: true }];
    return hasSuccessor(image, images) && keepFalling(nodes, nowMs) ? [{ image, works: false }] : [];
  });
}

/** Returns the images that it rejects. */
export function judgeBaselines(images: Images, fleet: Fleet, nowMs: number): string[] {
  const findings = baselineFindings(images, fleet, nowMs);
  for (const { image, works } of findings) {
    if (works) setVerdict(images, image, 'approved');
    else setVerdict(images, image, 'rejected', { cause: FALLEN_CAUSE });
  }
  return findings.filter(({ works }) => !works).map(({ image }) => image);
}

function hasLasted(node: Node, nowMs: number): boolean {
  const { ready, createdAtMs = nowMs, readyChangedAtMs = createdAtMs } = node;
  return (ready ? nowMs - readyChangedAtMs : readyChangedAtMs - createdAtMs) >= STEADY_MS;
}

function hasSuccessor(image: string, images: Images): boolean {
  const newest = images.newest[lineageOf(image)] ?? image;
  return compareImages(image, newest) < 0 && !isRejected(newest, images);
}

/** An outage takes the nodes that are there. A bad image also takes those that join afterwards. */
function keepFalling(nodes: readonly Node[], nowMs: number): boolean {
  if (nodes.some(({ ready }) => ready)) return false;
  const fellAtMs = ({ readyChangedAtMs = nowMs }: Node): number => readyChangedAtMs;
  const fallen = nodes.filter((node) => !hasNeverBeenReady(node) && nowMs - fellAtMs(node) >= FALLEN_MS);
  const firstFallMs = Math.min(...fallen.map(fellAtMs));
  return fallen.length >= FALLEN_NODES_MIN && fallen.some(({ createdAtMs = 0 }) => createdAtMs > firstFallMs);
}
