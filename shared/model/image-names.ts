import { z } from 'zod';
import type { Labels } from './labels.js';

export const IMAGE_LABEL = 'kubernetes.azure.com/node-image-version';

/** A date after a release. A date alone is a release, as AKS named them until 2023. */
const SECURITY_PATCH = /(?<=-\d+\.\d+\.\d+)-\d{4}\.\d{2}\.\d{2}$/;

/**
 * An image's name without the date that the SecurityPatch channel appends. A patch cannot be asked for, and nodes of one
 * image differ in it, so Joiner knows an image by this name alone.
 */
export function baseImageOf(name: string): string {
  return name.replace(SECURITY_PATCH, '');
}

/** The image that a Node says it runs. */
export function labelledImage({ labels }: { readonly labels: Labels }): string | undefined {
  const name = labels[IMAGE_LABEL];
  return name && baseImageOf(name);
}

/** What stays the same from one release to the next: `AKSUbuntu-2204gen2containerd`. */
export function lineageOf(image: string): string {
  const base = baseImageOf(image);
  return base.slice(0, Math.max(0, base.lastIndexOf('-')));
}

/** `202602.13.5`, which is what `imageVersion` names. */
export function releaseOf(image: string): string {
  const base = baseImageOf(image);
  return base.slice(base.lastIndexOf('-') + 1);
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
  image: z.string().overwrite(baseImageOf),
  /** Of Kubernetes. */
  version: z.string().optional(),
  platform: z.string(),
  family: z.string(),
  takenAtMs: z.number(),
});

export type PoolSnapshot = z.output<typeof poolSnapshot>;
