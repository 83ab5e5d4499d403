import type { Cluster, Problem } from '../model/cluster.js';
import type { NodePool } from '../model/node-pool.js';
import type { Condition } from '../model/notice.js';
import { JOIN_FAULT, launchFaultOf } from '../provider/shortfall.js';
import type { Fault, Ledger } from '../state/ledger.js';
import { spotUnavailable } from '../state/spot.js';
import { unboundedSpending } from './ceiling.js';

/** For a NodePool by name, because an invalid one is not in `cluster.nodePools`. */
export function nodePoolConditions(name: string, cluster: Cluster, ledger: Ledger, imageFault?: Fault): Condition[] {
  const invalid = validationFault(cluster.problems, 'NodePool', name);
  const classFault = invalid ? undefined : (nodeClassFault(name, cluster) ?? imageFault);
  const launchFault = launchFaultOf(ledger, name);
  return [
    condition('ValidationSucceeded', invalid),
    condition('NodeClassReady', classFault),
    condition('Ready', invalid ?? classFault),
    condition('LaunchHealthy', launchFault),
    condition('NodeRegistrationHealthy', launchFault?.reason === JOIN_FAULT ? launchFault : undefined),
    condition('SpotAvailable', spotUnavailable(ledger)),
  ];
}

/** Puts the warning on `ValidationSucceeded`, which stays True: tools take any False condition for a fault. */
export function withSpendingWarning(
  conditions: Condition[],
  nodePool: NodePool | undefined,
  hasCeiling: boolean,
): Condition[] {
  const [message] = unboundedSpending(nodePool ? [nodePool] : [], hasCeiling);
  return conditions.map((each) =>
    message && each.type === 'ValidationSucceeded' && each.status === 'True'
      ? { ...each, reason: 'NoSpendingLimit', message }
      : each,
  );
}

/** The first issue gives the reason, and the message tells of all. */
export function healthCondition([first, ...others]: readonly Fault[]): Condition {
  const further = others.map(({ reason, message }) => `. Also ${reason}: ${message}`).join('');
  return condition('Healthy', first && { reason: first.reason, message: first.message + further });
}

function condition(type: string, fault: Fault | undefined): Condition {
  return { type, status: fault ? 'False' : 'True', reason: fault?.reason ?? type, message: fault?.message ?? '' };
}

function nodeClassFault(nodePoolName: string, { nodePools, nodeClasses, problems }: Cluster): Fault | undefined {
  const className = nodePools.find(({ name }) => name === nodePoolName)?.nodeClassName ?? '';
  if (nodeClasses.some(({ name }) => name === className)) return undefined;
  const invalid = validationFault(problems, 'AKSNodeClass', className);
  return invalid
    ? { reason: 'NodeClassNotReady', message: `AKSNodeClass ${className}: ${invalid.message}` }
    : { reason: 'NodeClassNotFound', message: `AKSNodeClass ${className} does not exist` };
}

function validationFault(problems: readonly Problem[], kind: string, name: string): Fault | undefined {
  const errors = problems.filter(
    ({ severity, object }) => severity === 'error' && object.kind === kind && object.name === name,
  );
  if (errors.length === 0) return undefined;
  return { reason: 'ValidationFailed', message: errors.map(({ field, message }) => `${field}: ${message}`).join('; ') };
}
