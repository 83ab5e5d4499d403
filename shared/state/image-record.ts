import { z } from 'zod';
import { baseImageOf, poolSnapshot } from '../model/image-names.js';
import { canarySchema } from './canary.js';

// What Joiner knows of node images. It cannot be rebuilt, so it is stored apart from the ledger. Add fields with a default.

const image = z.object({
  /** 0 for an image that the cluster ran before Joiner knew of any other. */
  seenAtMs: z.number(),
  verdict: z.enum(['untried', 'approved', 'rejected']),
  cause: z.string().optional(),
  /** Approved at first sight, and no node has lasted on it yet. */
  provisional: z.literal(true).optional(),
  /** Approved although its canary got no pod, and no workload's pod has worked on it yet. */
  unproven: z.literal(true).optional(),
  /** Rejected after it was approved, so that every node on it goes back. */
  recalled: z.literal(true).optional(),
  /** A rejection that rests on one bad node ends then, for a second canary. There is no third. */
  retryAtMs: z.number().optional(),
  retried: z.literal(true).optional(),
  /** The nodes that were bought to try it, until it is approved. */
  canaries: z.array(z.string()).optional(),
});

type Image = z.output<typeof image>;

const PRECEDENCE = { untried: 0, approved: 1, rejected: 2 } as const;

/** Earlier releases took each security patch for an image of its own. The weightiest of their verdicts is the image's. */
function mergePatches(images: Record<string, Image>): Record<string, Image> {
  const merged: Record<string, Image> = {};
  for (const [name, entry] of Object.entries(images)) {
    const other = merged[baseImageOf(name)];
    if (!other || PRECEDENCE[entry.verdict] > PRECEDENCE[other.verdict]) merged[baseImageOf(name)] = entry;
  }
  return merged;
}

/** They also took a patched release for a lineage. The next check of images fills the gap. */
function withoutPatches(newest: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(newest).filter(([, name]) => name === baseImageOf(name)));
}

/** How the canary for a goal fared, or why that goal is not pursued. */
const goal = z.object({
  atMs: z.number(),
  passed: z.literal(true).optional(),
  halt: z.string().optional(),
  /** A halt with no end lasts until an operator asks for an upgrade. */
  untilMs: z.number().optional(),
  /** Those that failed. */
  canaries: z.array(z.string()).optional(),
});

export const imagesSchema = z.object({
  formatVersion: z.literal(1),
  /** By full name, such as `AKSUbuntu-2204gen2containerd-202602.13.5`. */
  images: z.record(z.string(), image).overwrite(mergePatches).default({}),
  /** By lineage: the image that a new pool gets. */
  newest: z.record(z.string(), z.string()).overwrite(withoutPatches).default({}),
  goals: z.record(z.string(), goal).default({}),
  /** There is one at a time, so that a bad change costs one node. */
  canary: canarySchema.optional(),
  /** This installation's node pool snapshots, by name. */
  snapshots: z.record(z.string(), poolSnapshot).default({}),
  /** Why the last snapshot could not be taken. Until one can, a pool is no source for another. */
  snapshotFault: z.string().optional(),
  /** VM sizes of which AKS would not create a pool from a snapshot, and until when they go without. */
  refusedSizes: z.record(z.string(), z.number()).default({}),
  /** Lineages whose upgrade profile could not be read last time, so that `newest` may be out of date. */
  unread: z.array(z.string()).default([]),
  /** When the last full check began. */
  checkedAtMs: z.number().optional(),
});

export type Images = z.output<typeof imagesSchema>;
