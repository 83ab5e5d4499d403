import { capacityTypeOf } from '../catalog/node-price.js';
import type { Node } from '../model/node.js';
import { MINUTE_MS, SECOND_MS } from '../model/time.js';

// What Azure is about to do to a VM, as its Node tells it: in the conditions that AKS sets, or in
// the annotations that Joiner writes when an event says so first. They outlive a lost ledger.

export const EVICTION_DEADLINE = 'joiner/eviction-deadline';
export const MAINTENANCE_DEADLINE = 'joiner/maintenance-deadline';
/** The most that Azure gives, for a notice that names no time. */
export const SPOT_NOTICE_MS = 30 * SECOND_MS;
/** A VM that still runs this long after its deadline was not evicted after all. */
export const NOTICE_LAPSE_MS = 5 * MINUTE_MS;

const SHUTDOWN_TAINT = 'node.cloudprovider.kubernetes.io/shutdown';
const MAINTENANCE_NOTICE_MS = 5 * MINUTE_MS;

export interface Interruption {
  readonly noticedAtMs: number;
  readonly deadlineMs: number;
}

export function isSpot({ labels }: Node): boolean {
  return capacityTypeOf(labels) === 'spot';
}

/** The spot eviction that the Node's conditions announce. */
export function announcedEviction(node: Node): Interruption | undefined {
  return announced(node, /^Preempt/, SPOT_NOTICE_MS);
}

/** When a redeploy or a termination is due. After a freeze or a reboot the node carries on, so those are left out. */
export function maintenanceDeadlineMs(node: Node): number | undefined {
  return (
    announced(node, /^(Redeploy|Terminate)/, MAINTENANCE_NOTICE_MS)?.deadlineMs ??
    timeIn(node.annotations[MAINTENANCE_DEADLINE])
  );
}

/** The deadline of the notice that Joiner has answered. */
export function evictionDeadlineMs(node: Node): number | undefined {
  return timeIn(node.annotations[EVICTION_DEADLINE]);
}

/** A spot VM that Azure has stopped or deleted. With `Deallocate` its Node would stay for ever. */
export function isEvicted(node: Node, nowMs: number): boolean {
  if (node.ready || !isSpot(node)) return false;
  const deadlineMs = evictionDeadlineMs(node) ?? Infinity;
  return node.taints.some(({ key }) => key === SHUTDOWN_TAINT) || nowMs >= deadlineMs;
}

/** Evicted, or about to be. */
export function isDoomed(node: Node, nowMs: number): boolean {
  return evictionDeadlineMs(node) !== undefined || isEvicted(node, nowMs);
}

function announced(node: Node, event: RegExp, noticeMs: number): Interruption | undefined {
  const condition = node.conditions?.find(
    ({ type, status, message }) =>
      status === 'True' &&
      ((type === 'VMEventScheduled' && event.test(message)) || (type === 'PreemptionScheduled' && event.test(type))),
  );
  if (condition?.changedAtMs === undefined) return undefined;
  const named = timeIn(/\d{1,2} \w{3} \d{4} [\d:]{8} GMT/.exec(condition.message)?.[0]);
  return { noticedAtMs: condition.changedAtMs, deadlineMs: named ?? condition.changedAtMs + noticeMs };
}

function timeIn(text: string | undefined): number | undefined {
  return Date.parse(text ?? '') || undefined;
}
