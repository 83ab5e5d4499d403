import { CORDONED } from '../../shared/disruption/io/spot-notices.js';
import { EXCLUDE_FROM_LOAD_BALANCERS, OURS } from '../../shared/kubernetes/leaving.js';
import type { NodeEdit } from '../../shared/kubernetes/nodes.js';
import type { Node } from '../../shared/model/node.js';
import { BOUGHT, DISRUPTED_TAINT, MOVE_ANNOTATION, TERMINATION_FINALIZER } from '../../shared/model/node.js';
import { TEMPLATE_HASH } from '../../shared/provider/template-hash.js';
import { PLACING } from '../../shared/provisioning/placing.js';
import { EVICTION_DEADLINE, MAINTENANCE_DEADLINE } from '../../shared/state/interruptions.js';

const ANNOTATIONS = [BOUGHT, MOVE_ANNOTATION, CORDONED, EVICTION_DEADLINE, MAINTENANCE_DEADLINE, TEMPLATE_HASH];

/** Joiner's marks on a Node, and the edit that takes them off. Nothing if it has none. */
export function marksOn(node: Node): { changes: string[]; edit: NodeEdit } | undefined {
  const finalizers = node.finalizers.filter((each) => each === TERMINATION_FINALIZER);
  // Karpenter uses the same taint, and anybody may cordon: only Joiner's annotations say whose they are.
  const ownTaints = MOVE_ANNOTATION in node.annotations ? [PLACING, DISRUPTED_TAINT.key] : [PLACING];
  const taints = ownTaints.filter((own) => node.taints.some(({ key }) => key === own));
  const cordoned = node.cordoned && CORDONED in node.annotations;
  const labels = [
    ...(PLACING in node.labels ? [PLACING] : []),
    ...(node.labels[EXCLUDE_FROM_LOAD_BALANCERS] === OURS ? [EXCLUDE_FROM_LOAD_BALANCERS] : []),
  ];
  const annotations = ANNOTATIONS.filter((key) => key in node.annotations);
  const changes = [
    ...finalizers.map((name) => `finalizer ${name}`),
    ...taints.map((key) => `taint ${key}`),
    ...(cordoned ? ['cordon'] : []),
    ...labels.map((key) => `label ${key}`),
    ...annotations.map((key) => `annotation ${key}`),
  ];
  if (changes.length === 0) return undefined;
  const edit = {
    finalizers: node.finalizers.filter((each) => each !== TERMINATION_FINALIZER),
    removeTaintKeys: taints,
    cordoned: cordoned ? false : undefined,
    labels: removing(labels),
    annotations: removing(annotations),
  };
  return { changes, edit };
}

/** Deleted, so that it goes once the finalizer is off. */
export function isHeld({ deletedAtMs, finalizers }: Node): boolean {
  return deletedAtMs !== undefined && finalizers.includes(TERMINATION_FINALIZER);
}

function removing(keys: readonly string[]): Record<string, null> {
  return Object.fromEntries(keys.map((key) => [key, null]));
}
