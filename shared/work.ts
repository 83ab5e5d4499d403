import { z } from 'zod';
import type { Ports } from './ports.js';

/** Workflows of one group exclude each other. */
export const WORKFLOW_GROUPS = {
  upgrade: 'upgrade',
  'enable-hardening': 'hardening',
  'disable-hardening': 'hardening',
  'upgrade-pools': 'upgrade-pools',
  'disable-nap': 'migration',
  'enable-nap': 'migration',
  'adopt-pool': 'migration',
  // A drain's moves count as a migration's, so each workflow would cancel the other's.
  drain: 'migration',
} as const;

export type LongWorkflowType = keyof typeof WORKFLOW_GROUPS;

export const LONG_WORKFLOW_TYPES = Object.keys(WORKFLOW_GROUPS) as LongWorkflowType[];

export function isLongWorkflow(type: string): type is LongWorkflowType {
  return Object.hasOwn(WORKFLOW_GROUPS, type);
}

export const WORK_QUEUE = 'joiner-work';

/** Safe in a URL, a blob name and a Durable instance id. */
export const WORKFLOW_ID = /^[\w-]{1,80}$/;

export const SHORT_WORKFLOW_TYPES = ['provision', 'consolidate', 'housekeep'] as const;
export type ShortWorkflowType = (typeof SHORT_WORKFLOW_TYPES)[number];

/** The check for new node images, which needs no workflow. */
export const IMAGE_WATCH = 'images';

/** A message on the work queue. It only wakes Joiner up: the workflow reads the present state. */
export const workSchema = z.object({
  formatVersion: z.literal(1),
  cluster: z.string(),
  type: z.enum([...SHORT_WORKFLOW_TYPES, ...LONG_WORKFLOW_TYPES, IMAGE_WATCH]),
  /** Set by the admin API, which has already answered with it. */
  id: z.string().regex(WORKFLOW_ID).optional(),
  /** Set by a timer, whose message starts a workflow only if there is something to do. */
  tickAtMs: z.number().optional(),
  /** Further clusters that the tick is for. */
  others: z.array(z.string()).optional(),
});

export type WorkMessage = z.output<typeof workSchema>;

export function enqueue({ queue }: Ports, work: Omit<WorkMessage, 'formatVersion'>): Promise<void> {
  return queue.sendMessages({ body: { formatVersion: 1, ...work } });
}

interface ClusterContext {
  readonly ports: Ports;
  readonly settings: { readonly name: string };
}

export function enqueueFor(
  { ports, settings }: ClusterContext,
  type: WorkMessage['type'],
  more?: Pick<WorkMessage, 'id'>,
): Promise<void> {
  return enqueue(ports, { cluster: settings.name, type, ...more });
}

export function newWorkflowId({ ports, settings }: ClusterContext, type: WorkMessage['type']): string {
  const unique = [ports.clock.nowMs(), Math.floor(ports.random() * 2 ** 40)].map((part) => part.toString(36));
  return [settings.name, type, ...unique].join('-');
}

/** Queues a timer's tick now, without waiting for the schedule. */
export function wake({ ports, settings }: ClusterContext, type: ShortWorkflowType): Promise<void> {
  return enqueue(ports, { cluster: settings.name, type, tickAtMs: ports.clock.nowMs() });
}
