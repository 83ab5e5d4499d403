import type { KubeletOverrides } from '../../model/kubelet-overrides.js';

/** What hardening sets for each signal, by the size of the node, under the kubelet's names and AKS's. */
const SIGNALS = [
  { kubelet: 'memory.available', aks: 'memoryAvailable', hardened: /^(500Mi|750Mi|1Gi|1024Mi)$/ },
  { kubelet: 'nodefs.available', aks: 'nodeFsAvailable', hardened: /^12%$/ },
  { kubelet: 'nodefs.inodesFree', aks: 'nodeFsInodesFree', hardened: /^7%$/ },
] as const;

const OFF = { memoryAvailable: '', nodeFsAvailable: '', nodeFsInodesFree: '' };

/** A pool's overrides with soft eviction off, but for what it asks for itself. */
export function withoutSoftEviction(asked: KubeletOverrides = {}): KubeletOverrides {
  return {
    ...asked,
    softEvictionThreshold: { ...OFF, ...asked.softEvictionThreshold },
    softEvictionGracePeriod: { ...OFF, ...asked.softEvictionGracePeriod },
    evictionMaxPodGracePeriodInSeconds: asked.evictionMaxPodGracePeriodInSeconds ?? 0,
  };
}

/** The signals of a kubelet's `evictionSoft` that have hardening's value, and that nobody has asked for. */
export function leftoverSignals(evictionSoft: Readonly<Record<string, string>>, asked?: KubeletOverrides): string[] {
  return SIGNALS.filter(
    ({ kubelet, aks, hardened }) => hardened.test(evictionSoft[kubelet] ?? '') && !asked?.softEvictionThreshold?.[aks],
  ).map(({ kubelet }) => kubelet);
}
