import { z } from 'zod';

const sent = z.object({
  /** Absent when the write creates the pool. */
  etag: z.string().optional(),
  count: z.number(),
  /** The machines and Nodes that the pool had before. */
  existing: z.array(z.string()),
  sentAtMs: z.number().optional(),
});
const accepted = sent.extend({ acceptedAtMs: z.number(), operationUrl: z.string().optional() });

/** One write that adds machines to an agent pool. It is stored before it is sent, so that a repeat sends the very same. */
export const scaleUpSchema = z.discriminatedUnion('phase', [
  sent.extend({ phase: z.literal('Sent') }),
  accepted.extend({ phase: z.literal('Accepted') }),
  accepted.extend({ phase: z.literal('Ended'), endedAtMs: z.number() }),
]);

export type ScaleUp = z.output<typeof scaleUpSchema>;
export type AcceptedScaleUp = Exclude<ScaleUp, { phase: 'Sent' }>;

export function isAccepted(request: ScaleUp | undefined): request is AcceptedScaleUp {
  return request !== undefined && request.phase !== 'Sent';
}

export function ended(request: AcceptedScaleUp, nowMs: number): ScaleUp {
  return request.phase === 'Ended' ? request : { ...request, phase: 'Ended', endedAtMs: nowMs };
}

/** Format 1 showed the phase only by the times that were set. */
export function withPhase(request: { readonly acceptedAtMs?: unknown; readonly endedAtMs?: unknown }): object {
  if (request.acceptedAtMs === undefined) return { phase: 'Sent', ...request };
  return { phase: request.endedAtMs === undefined ? 'Accepted' : 'Ended', ...request };
}
