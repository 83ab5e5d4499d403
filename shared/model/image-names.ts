import { z } from 'zod';

export const IMAGE_LABEL = 'kubernetes.azure.com/node-image-version';

/** What stays the same from one release to the next: `AKSUbuntu-2204gen2containerd`. */
export function lineageOf(image: string): string {
  return image.slice(0, Math.max(0, image.lastIndexOf('-')));
}

/** `202602.13.5`, which is what `imageVersion` names. */
export function releaseOf(image: string): string {
  return image.slice(image.lastIndexOf('-') + 1);
}

/** For releases and Kubernetes versions: negative if `a` is the older. */
export function compareVersions(a: string, b: string): number {
  const [left, right] = [a.split('.').map(Number), b.split('.').map(Number)];
  return left.map((part, index) => part - (right[index] ?? part)).find(Boolean) ?? 0;
}

export function compareImages(a: string, b: string): number {
  return compareVersions(releaseOf(a), releaseOf(b));
}

/** What decides which images and snapshots suit an agent pool. */
export interface ImageKind {
  /** Pools of one platform get their images from the same lineage: `Ubuntu-amd64-fips`. */
  readonly platform: string;
  /** `D`. A snapshot makes only pools of its own VM family. */
  readonly family: string;
}

/** A way to an image that is not the newest: a snapshot, or a pool of which one can be taken. */
export interface Source extends ImageKind {
  readonly image: string;
  /** The Kubernetes version, which comes with the image. */
  readonly version?: string;
  readonly from: 'snapshot' | 'pool';
  readonly name: string;
}

/** A stored record of a node pool snapshot. */
export const poolSnapshot = z.object({
  image: z.string(),
  /** Of Kubernetes. */
  version: z.string().optional(),
  platform: z.string(),
  family: z.string(),
  takenAtMs: z.number(),
});

export type PoolSnapshot = z.output<typeof poolSnapshot>;
