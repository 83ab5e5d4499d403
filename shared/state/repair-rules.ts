import type { Node, NodeCondition } from '../model/node.js';
import type { NodePool, RepairRule } from '../model/node-pool.js';
import { HOUR_MS, MINUTE_MS } from '../model/time.js';

const replaceAfter = (minutes: number): RepairRule => ({ waitMs: minutes * MINUTE_MS, action: 'Replace' });

const RULES: Readonly<Record<string, RepairRule>> = {
  // AKS reboots a silent node within a quarter of an hour, which usually cures it.
  Ready: replaceAfter(30),
  'kubernetes.azure.com/NodeHealthy': replaceAfter(0),
  KernelDeadlock: replaceAfter(10),
  ReadonlyFilesystem: replaceAfter(10),
  FilesystemCorruptionProblem: replaceAfter(10),
  KubeletProblem: replaceAfter(30),
  ContainerRuntimeProblem: replaceAfter(30),
  GPUMissing: replaceAfter(10),
  XIDErrors: replaceAfter(10),
  NVLinkStatusInactive: replaceAfter(10),
};

export interface BadCondition {
  readonly condition: string;
  readonly sinceMs: number;
  /** When the node is to be replaced. `Infinity` if never. */
  readonly dueAtMs: number;
}

/** What is wrong with the node, the most pressing first. A condition that is to be ignored is left out, except Ready. */
export function badConditionsOf(node: Node, nodePool: NodePool | undefined, nowMs: number): BadCondition[] {
  const ready: NodeCondition = {
    type: 'Ready',
    status: node.ready ? 'True' : 'False',
    message: '',
    changedAtMs: node.readyChangedAtMs,
  };
  return [ready, ...(node.conditions ?? [])]
    .filter(isBad)
    .map(({ type, changedAtMs = nowMs }) => ({
      condition: type,
      sinceMs: changedAtMs,
      dueAtMs: changedAtMs + waitMsFor(type, nodePool),
    }))
    .filter(({ condition, dueAtMs }) => condition === 'Ready' || dueAtMs < Infinity)
    .sort((a, b) => a.dueAtMs - b.dueAtMs);
}

export function isRepairDue(node: Node, nodePool: NodePool | undefined, nowMs: number): boolean {
  return badConditionsOf(node, nodePool, nowMs).some(({ dueAtMs }) => dueAtMs <= nowMs);
}

function waitMsFor(condition: string, nodePool: NodePool | undefined): number {
  const own = nodePool?.repairRules;
  const rule = own?.[condition] ?? own?.['*'] ?? RULES[condition];
  return rule?.action === 'Replace' ? rule.waitMs : Infinity;
}

/** A condition is named either for a problem or for its absence. */
function isBad({ type, status }: NodeCondition): boolean {
  return status === (/(Ready|Healthy)$/.test(type) ? 'False' : 'True');
}

/** After a fresh node has failed, no canary is bought for this long. */
export const CANARY_BACKOFF_MS = HOUR_MS;
