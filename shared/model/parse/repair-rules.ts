import type { RepairRule } from '../node-pool.js';
import { notADuration, parseDuration } from './disruption.js';
import { entriesOf, type Refuse, splitEntry, toChoice, type Warn } from './setting.js';
import { didYouMean, nearest, quote } from './suggest.js';
import { faultInKey } from './well-known-labels.js';

const RULES_MAX = 50;
const ACTIONS = ['Replace', 'NoAction'] as const;
const IN_PLACE_ACTION = /^(reboot|restart|reimage|redeploy)$/i;
const EVERY_CONDITION = '*';

/** Those of the kubelet and of AKS's problem detector. Others are allowed: this list only catches misspellings. */
const USUAL_CONDITIONS = `Ready MemoryPressure DiskPressure PIDPressure NetworkUnavailable KernelDeadlock
  ReadonlyFilesystem FilesystemCorruptionProblem KubeletProblem ContainerRuntimeProblem FrequentKubeletRestart
  FrequentContainerdRestart FrequentUnregisterNetDevice GPUMissing XIDErrors NVLinkStatusInactive IBLinkFlapping
  kubernetes.azure.com/NodeHealthy`.split(/\s+/);

export function toRepairRules(written: string, refuse: Refuse, warn: Warn): Record<string, RepairRule> | undefined {
  const entries = entriesOf(written);
  if (entries.length > RULES_MAX) return refuse(`lists more than the limit of ${RULES_MAX} conditions`);
  const rules = new Map<string, RepairRule>();
  for (const entry of entries) {
    const [condition = '', setting] = splitEntry(entry) ?? [];
    if (!setting || (condition !== EVERY_CONDITION && faultInKey(condition)))
      return refuse(`${quote(entry)} is not a condition and a rule, such as Ready=10m or KernelDeadlock=NoAction`);
    if (rules.has(condition)) return refuse(`repeats ${condition}`);
    const rule = toRule(setting, (message) => refuse(`${condition}: ${message}`), warn);
    if (!rule) return undefined;
    if (condition === EVERY_CONDITION && rule.action !== 'NoAction')
      return refuse('"*" takes only NoAction, which switches repair off; name each condition to replace for');
    const meant = condition === 'NotReady' ? 'Ready' : nearest(condition, USUAL_CONDITIONS);
    if (meant && meant !== condition) warn(`${quote(condition)} is not a condition that AKS sets${didYouMean(meant)}`);
    rules.set(condition, rule);
  }
  return rules.size > 0 ? Object.fromEntries(rules) : undefined;
}

/** `10m`, `10m:Replace` or `NoAction`. */
function toRule(written: string, refuse: Refuse, warn: Warn): RepairRule | undefined {
  const parts = written.split(':', 3).map((part) => part.trim());
  if (parts.length > 2) return refuse(`${quote(written)} is not a wait and an action, such as 10m:Replace`);
  const [wait, named = 'Replace'] = parts.length === 1 && /^[a-z]/i.test(written) ? [undefined, written] : parts;
  if (IN_PLACE_ACTION.test(named))
    return refuse(`AKS does not support a ${named} of its nodes through the Compute API; use Replace or NoAction`);
  const action = toChoice(ACTIONS)(named, refuse, warn);
  if (!action) return undefined;
  if (wait === undefined)
    return action === 'NoAction' ? { waitMs: 0, action } : refuse('Replace needs a wait, as in 10m:Replace');
  const waitMs = parseDuration(wait);
  return waitMs === undefined ? refuse(notADuration(wait)) : { waitMs, action };
}
