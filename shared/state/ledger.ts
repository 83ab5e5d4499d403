import { z } from 'zod';
import { poolSpec } from '../model/pool-spec.js';
import { trialSchema } from './canary.js';
import { creditsSchema } from './credits.js';
import { evictionsSchema } from './evictions.js';
import { ownerSchema } from './leases.js';
import { moveSchema } from './move-record.js';
import { roundsSchema } from './rate-limit.js';

// The stored form of the ledger. Released documents must keep opening: add fields with a default.

const labels = z.record(z.string(), z.string()).readonly();
const resources = z.record(z.string(), z.number()).readonly();
const capacityType = z.enum(['on-demand', 'spot']);
const taints = z
  .array(
    z.object({ key: z.string(), value: z.string(), effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']) }),
  )
  .readonly();

/** The Node that a launch expects. */
const expectedNode = z.object({
  labels,
  annotations: labels,
  taints,
  startupTaints: taints,
  capacity: resources,
  allocatable: resources,
  maxDataDisks: z.number(),
  shapeKey: z.string(),
  hourlyCost: z.number(),
});

/** One node on its way, and the UIDs of the pods promised to it. */
const claim = z.object({
  id: z.string(),
  pods: z.array(z.string()),
  node: z.string().optional(),
  ready: z.boolean().default(false),
});

/** Committed before the PUT, so that a repeat sends the very same write. */
const request = z.object({
  /** Absent when the PUT creates the pool. */
  etag: z.string().optional(),
  count: z.number(),
  /** The machines and Nodes that the pool had before. */
  existing: z.array(z.string()),
  acceptedAtMs: z.number().optional(),
  operationUrl: z.string().optional(),
  endedAtMs: z.number().optional(),
});

const fault = z.object({ reason: z.string(), message: z.string() });

/** One operation on one agent pool. */
const launch = z.object({
  id: z.string(),
  owner: ownerSchema.optional(),
  createdAtMs: z.number(),
  pool: z.string(),
  spec: poolSpec,
  tags: labels,
  quotaFamily: z.string(),
  vCpus: z.number(),
  expected: expectedNode,
  claims: z.array(claim),
  /** A canary's own pool: created from no snapshot, so with the newest image, and joined by no other node. */
  triesImage: z.literal(true).optional(),
  /** The pool did not exist when the launch was planned, so its first write needs no read. */
  createsPool: z.literal(true).optional(),
  request: request.optional(),
  /** Why some or all of the nodes will not come. */
  shortfall: fault.optional(),
  /** Set when no more nodes are expected. */
  closed: z
    .object({ joined: z.array(z.string()), neverJoined: z.array(z.string()), atMs: z.number().optional() })
    .optional(),
});

const backoff = z.object({
  nodePool: z.string().optional(),
  quotaFamily: z.string().optional(),
  minVCpus: z.number().optional(),
  size: z.string().optional(),
  zone: z.string().optional(),
  capacityType: capacityType.optional(),
  untilMs: z.number(),
  cause: z.string(),
});

/** An eviction or a failed allocation. `id` names the node or the launch, so that each counts once. */
const setback = z.object({
  id: z.string(),
  kind: z.enum(['Evicted', 'NoCapacity']),
  size: z.string(),
  zone: z.string(),
  capacityType,
  atMs: z.number(),
});

/** A Ready node stays promised to its pods until they land, or for a bounded time. */
const promise = z.object({ node: z.string(), pods: z.array(z.string()), expected: expectedNode, untilMs: z.number() });

const decision = z.object({
  atMs: z.number(),
  summary: z.string(),
  blockers: z.array(z.string()),
  unschedulable: z.array(
    z.object({
      pod: z.string(),
      reasons: z.array(z.object({ code: z.string(), message: z.string(), nodePool: z.string().optional() })),
    }),
  ),
  warnings: z.array(z.string()),
});

export const LEDGER_FORMAT_VERSION = 1;

export const ledgerSchema = z.object({
  formatVersion: z.literal(LEDGER_FORMAT_VERSION),
  /** Moves on with every change that could spoil a decision made before it. */
  epoch: z.number(),
  launches: z.array(launch).default([]),
  promises: z.array(promise).default([]),
  moves: z.array(moveSchema).default([]),
  evictions: evictionsSchema.optional(),
  /** By workload: how many pods it had pending before Joiner evicted any. */
  displaced: z.record(z.string(), z.number()).default({}),
  /** Nodes that were given back. Only a `departing` rest also delays a repair or a maintenance move. */
  restingNodes: z
    .record(
      z.string(),
      z.object({ untilMs: z.number(), times: z.number(), cause: z.string(), departing: z.literal(true).optional() }),
    )
    .default({}),
  /** By node: a digest of its pods, and since when it has had just those. */
  activity: z.record(z.string(), z.object({ pods: z.string(), sinceMs: z.number() })).default({}),
  /** When each piece of housekeeping falls due, if it is still needed then. */
  chores: z.record(z.string(), z.number()).default({}),
  /** Machines seen without a working Node. */
  strays: z.array(z.object({ pool: z.string(), machine: z.string(), sinceMs: z.number() })).default([]),
  /** A digest of the obstacles last reported. */
  lastTold: z.string().optional(),
  backoffs: z.array(backoff).default([]),
  setbacks: z.array(setback).default([]),
  trial: trialSchema.optional(),
  /** Launches and deletions wait until then, so that an update of the cluster finds every pool idle. */
  poolWritesHeldUntilMs: z.number().optional(),
  /** Agent pools not to grow, and until when. */
  stuckPools: z.record(z.string(), z.number()).default({}),
  learned: z.record(z.string(), resources).default({}),
  /** By NodePool, until one of its launches succeeds. */
  launchFaults: z.array(fault.extend({ nodePool: z.string(), times: z.number(), atMs: z.number() })).default([]),
  /** AKS refused `karpenter.azure.com` labels on a pool, so they go on each Node instead. */
  labelsNodesItself: z.boolean().default(false),
  /** What the last provisioning round saw, so that a tick that sees the same stays quiet. */
  lastLook: z.object({ demand: z.string(), sizes: z.string().optional(), atMs: z.number() }).optional(),
  lastDecision: decision.optional(),
  /** The rounds that the rate limit counts. The first release counted only repairs, hence the name. */
  repairs: roundsSchema.optional(),
  /** From the last plan: the NodePools that a limit kept from buying, and the evicted workloads that wait for them. */
  atLimit: z.object({ atMs: z.number(), nodePools: z.array(z.string()), workloads: z.array(z.string()) }).optional(),
  /** Evicted workloads whose pods have been pending for so long that the breaker guards only their own nodes. */
  stranded: z.array(z.string()).optional(),
  /** By zone: when it was last seen to be down. */
  zoneOutages: z.record(z.string(), z.number()).optional(),
  /** By NodePool: the dead node that last went with no proof, to make room for a canary. */
  roomMade: z.record(z.string(), z.object({ node: z.string(), atMs: z.number() })).optional(),
  credits: creditsSchema.optional(),
});

export type Ledger = z.output<typeof ledgerSchema>;
export type Launch = z.output<typeof launch>;
export type NodePromise = z.output<typeof promise>;
export type MoveRecord = z.output<typeof moveSchema>;
export type Claim = z.output<typeof claim>;
export type PoolRequest = z.output<typeof request>;
export type ExpectedNode = z.output<typeof expectedNode>;
export type Setback = z.output<typeof setback>;
export type Fault = z.output<typeof fault>;
export type DecisionRecord = z.output<typeof decision>;

/** The epoch starts at the time, so that a rebuilt ledger repeats none of the lost one's. */
export function emptyLedger(nowMs: number): Ledger {
  return ledgerSchema.parse({ formatVersion: LEDGER_FORMAT_VERSION, epoch: nowMs });
}

export function dropExpired(ledger: Ledger, nowMs: number): void {
  ledger.backoffs = ledger.backoffs.filter(({ untilMs }) => untilMs > nowMs);
  ledger.stuckPools = Object.fromEntries(Object.entries(ledger.stuckPools).filter(([, untilMs]) => untilMs > nowMs));
}

export function findLaunch(ledger: Ledger, id: string): Launch | undefined {
  return ledger.launches.find((candidate) => candidate.id === id);
}
