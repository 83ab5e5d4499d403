import { capacityTypeOf } from '../catalog/node-price.js';
import { SPOT_TAINT } from '../catalog/offerings.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import type { Pod, PodSpec } from '../model/pod.js';
import { mustMove } from '../model/pod.js';
import { admits, type Requirement } from '../model/requirements.js';
import { formatTaint, tolerates } from '../model/taints.js';
import { abridged, counted } from '../model/text.js';
import { formatRequirement } from '../scheduling/rules/node-affinity.js';
import type { Reason } from '../scheduling/types.js';
import type { Snapshot } from '../state/snapshot.js';
import { type Finding, workloadOf } from './blocker-findings.js';
import type { FixedPlan } from './fixed/capacity.js';
import { freePoolSlots } from './fixed/pools.js';

const REASONS_SHOWN_MAX = 3;
const USE_OWN_LABEL = "Add a label of your own to the NodePool's template, and use that";

/** What the fixed pools will not give the pods that run now. A pod that is already pending loses nothing. */
export function capacityFindings(snapshot: Snapshot, fixed: FixedPlan, leaving: readonly Node[]): Finding[] {
  const { pods, daemonSets } = snapshot.cluster;
  const spotNodes = new Set(leaving.filter(({ labels }) => capacityTypeOf(labels) === 'spot').map(({ name }) => name));
  const intolerant = pods.filter(
    (pod) => spotNodes.has(pod.nodeName ?? '') && mustMove(pod) && !tolerates(pod.spec.tolerations, SPOT_TAINT),
  );
  const homeless = fixed.homeless.filter(({ pod }) => pod.nodeName !== undefined);
  const stuck = new Set(homeless.map(({ pod }) => pod.uid));
  return [
    ...homeless.map(({ pod, reasons }) => homelessFinding(pod, reasons)),
    ...intolerant
      .filter(({ uid }) => !stuck.has(uid))
      .map((pod) => spotFinding(pod, 'it would move to an on-demand node')),
    ...(leaving.length > 0 ? daemonSets : []).flatMap(
      ({ namespace, name, spec }) => labelFinding(`DaemonSet ${namespace}/${name}`, spec) ?? [],
    ),
    ...slotFindings(snapshot, fixed),
  ];
}

function homelessFinding(pod: Pod, reasons: readonly Reason[]): Finding {
  const object = workloadOf(pod);
  const labelled = labelFinding(object, pod.spec);
  if (labelled) return labelled;
  const having = (...codes: string[]): Reason[] => reasons.filter(({ code }) => codes.includes(code));
  const finding = (code: Finding['code'], cause: string, shown: readonly Reason[]): Finding => {
    const texts = shown.map(({ nodePool, message }) =>
      nodePool ? `From NodePool ${nodePool}: ${message}` : `In short: ${message}`,
    );
    return { code, object, cause, fix: abridged([...new Set(texts)], REASONS_SHOWN_MAX, '. ') };
  };
  if (having('Quota').length > 0)
    return finding('Quota', 'quota must hold the fixed nodes while the old ones still run', having('Quota'));
  if (having('AgentPoolSlots').length > 0)
    return finding('PoolSlots', 'the cluster has too many agent pools', having('AgentPoolSlots'));
  if (
    having('Taint').some(({ message }) => message.includes(formatTaint(SPOT_TAINT))) &&
    having('Resources').length === 0
  )
    return spotFinding(pod, 'no on-demand node suits it');
  const matching = reasons.filter(({ code }) => code !== 'NodeAffinity');
  return matching.length === 0 && reasons.length > 0
    ? finding('MissingLabel', 'the pod selects a label that the fixed pools will lack', reasons)
    : finding('NoCapacity', 'no fixed node can be bought for the pod', matching);
}

function labelFinding(object: string, spec: PodSpec): Finding | undefined {
  const needsLabel = (each: Requirement): boolean => each.key === LABEL.nodePool && !admits(each, undefined);
  const inTerms = (spec.requiredNodeAffinity ?? []).map(({ labels }) => labels.find(needsLabel));
  const selected = spec.nodeSelector.find(needsLabel) ?? (inTerms.every(Boolean) ? inTerms[0] : undefined);
  const hardTerms = [
    ...spec.podAffinity,
    ...spec.topologySpread.filter((each) => each.whenUnsatisfiable === 'DoNotSchedule'),
  ];
  if (!selected && !hardTerms.some(({ topologyKey }) => topologyKey === LABEL.nodePool)) return undefined;
  const use = selected ? `selects ${formatRequirement(selected)}` : `has the topology key ${LABEL.nodePool}`;
  return {
    code: 'MissingLabel',
    object,
    cause: `the pod ${use}, a label that a fixed pool must not carry`,
    fix: USE_OWN_LABEL,
  };
}

function spotFinding(pod: Pod, outcome: string): Finding {
  return {
    code: 'SpotToleration',
    object: workloadOf(pod),
    cause: `the pod does not tolerate the taint that AKS puts on spot pools, and ${outcome}`,
    fix: `Add a toleration for ${formatTaint(SPOT_TAINT)}`,
  };
}

/** The planner counts on growing a pool before it knows which pods the node gets, and they may rule that out. */
function slotFindings(snapshot: Snapshot, { capacity }: FixedPlan): Finding[] {
  const created = capacity.filter(({ action }) => action === 'create').length;
  const free = freePoolSlots(snapshot);
  if (created <= free) return [];
  const cause = `${counted(created, 'agent pool')} must be created and there is room for ${free}`;
  return [{ code: 'PoolSlots', object: 'The cluster', cause, fix: 'Delete unused pools' }];
}
