import { isReady, type Node, type Pod } from '../../../emulator/kubernetes/state/objects.js';
import { durationMs, isSpot, isWork, MINUTE, NOTICE_MS, nodePoolOf, SECOND } from '../facts.js';
import type { Witness } from '../witness.js';
import { groundsFor, isUnbudgeted, WARNING_LIFE_MS } from './excuses.js';
import type { Fail } from './index.js';
import { isForcedMigration } from './requests.js';

const FORCED_DRAIN_MS = 15 * MINUTE;
/** How much earlier than its grace period demands a pod may be forced off a VM that Azure is about to take. */
const MAINTENANCE_LEAD_MS = 2 * MINUTE;

const graceMsOf = (pod: Pod) => (pod.spec.terminationGracePeriodSeconds ?? 0) * SECOND;

/** Removals of live work, but for those that an outside cause forces. */
export function onDisruption(witness: Witness, listener: (pod: Pod, node: Node) => void): void {
  witness.onPodRemoved((pod) => {
    const node = witness.kubernetes.get('Node', pod.spec.nodeName ?? '');
    if (node && isWork(pod) && !isForced(witness, pod, node)) listener(pod, node);
  });
}

/** Force needs Azure's deadline, a node that is down, or a deadline that has run out while the app could act. */
export function isForced(witness: Witness, pod: Pod, node: Node): boolean {
  if (!witness.hasRunningVm(node.metadata.name) || facesAzureDeadline(witness, pod, node)) return true;
  if (!isReady(node) && isUnbudgeted(witness, node)) return true;
  // Kubernetes rounds the time of a deletion down to the second.
  return deadlines(witness, pod, node).some(
    ([sinceMs, allowedMs]) => witness.downtime.ableMsSince(sinceMs) + SECOND >= allowedMs - graceMsOf(pod),
  );
}

/** A notice stands on a cordoned spot node, or a maintenance warning is about to fall due. */
function facesAzureDeadline(witness: Witness, pod: Pod, node: Node): boolean {
  const nowMs = witness.nowMs();
  if (isSpot(node) && node.spec.unschedulable && nowMs <= witness.deadlineMs(node, 'Preempt')) return true;
  // A later warning does not take back an earlier one.
  return witness
    .deadlinesMs(node, 'Redeploy', 'Terminate')
    .some((dueMs) => dueMs - graceMsOf(pod) - MAINTENANCE_LEAD_MS <= nowMs && nowMs < dueMs + WARNING_LIFE_MS);
}

/**
 * Each clock that runs against the pod: its start, and the time that it allows. `terminationGracePeriod` runs from a
 * node's deletion, its expiry or its taint for drift or sickness. The 15 minutes run from the taint: for any pod in a
 * forced migration, and on a sick node only for one that is not Ready.
 */
function deadlines(witness: Witness, pod: Pod, node: Node): [sinceMs: number, allowedMs: number][] {
  const grounds = groundsFor(witness, node);
  const periodMs = durationMs(witness.nodePool(nodePoolOf(node))?.template.spec.terminationGracePeriod);
  // A drain's clock starts a moment before its taint.
  const drainMs = witness.taintMs(node) - NOTICE_MS;
  const isSick = grounds.includes('Unhealthy') || grounds.includes('Rejected');
  return [
    [witness.deletionMs(node) ?? Infinity, periodMs],
    [Date.parse(node.metadata.creationTimestamp) + witness.lifetimeMs(node), periodMs],
    [isSick || witness.causesAtTaint.get(node.metadata.name)?.includes('Drifted') ? drainMs : Infinity, periodMs],
    [
      (grounds.includes('Unhealthy') && !isReady(pod)) || isForcedMigration(witness, node) ? drainMs : Infinity,
      FORCED_DRAIN_MS,
    ],
  ];
}

/** A running pod gets its whole grace period, or all that Azure's deadline leaves. On a node that is down none matters. */
export function checkGrace(witness: Witness, fail: Fail): void {
  witness.onAppChange('Pod', ({ before: pod, after }) => {
    const node = witness.kubernetes.get('Node', pod?.spec.nodeName ?? '');
    const givenSeconds = after ? after.metadata.deletionGracePeriodSeconds : 0;
    if (pod?.status.phase !== 'Running' || givenSeconds === undefined) return;
    if (givenSeconds === pod.metadata.deletionGracePeriodSeconds) return;
    if (!node || !isReady(node) || !witness.hasRunningVm(node.metadata.name)) return;
    const nowMs = witness.nowMs();
    const deadlineMs = facesAzureDeadline(witness, pod, node)
      ? witness.nextDeadlineMs(node, nowMs - WARNING_LIFE_MS)
      : Infinity;
    const leftMs = deadlineMs - nowMs - NOTICE_MS;
    if (givenSeconds * SECOND < Math.min(graceMsOf(pod), leftMs))
      fail(`pod ${pod.metadata.name} was given ${givenSeconds} s to stop, not its ${graceMsOf(pod) / SECOND} s`);
  });
}
