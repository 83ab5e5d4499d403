import { LABEL, type Labels, LEGACY_AKS_KEYS, OPEN_KUBERNETES_DOMAIN } from '../model/labels.js';

export const AKS_DOMAIN = 'kubernetes.azure.com';

const RESERVED_DOMAIN = /(^|\.)(kubernetes\.azure\.com|kubernetes\.io|k8s\.io)\//;

/** An agent pool cannot be given this label: the node has it only if AKS or its disk driver sets it. */
export function isReservedLabel(key: string): boolean {
  if (key === LABEL.instanceType || key === LABEL.diskZone || LEGACY_AKS_KEYS.includes(key)) return true;
  return RESERVED_DOMAIN.test(key) && !OPEN_KUBERNETES_DOMAIN.test(key);
}

/** The `nodeLabels` of an agent pool whose nodes are to have `labels`. */
export function labelsToSend(labels: Labels): Labels {
  // AKS accepts its own spot label back, and an update that omits it can erase it.
  const isSpotLabel = (key: string, value: string): boolean => key === LABEL.scaleSetPriority && value === 'spot';
  return Object.fromEntries(
    Object.entries(labels).filter(([key, value]) => !isReservedLabel(key) || isSpotLabel(key, value)),
  );
}
