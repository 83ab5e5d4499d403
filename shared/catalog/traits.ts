import { AKS_DOMAIN } from './node-labels.js';
import type { ClusterTraits } from './types.js';

/** From the managed cluster's `networkProfile`, its system pool and its node resource group. */
export interface ClusterFacts {
  readonly networkPlugin?: string;
  readonly networkPluginMode?: string;
  readonly networkDataplane?: string;
  readonly networkPolicy?: string;
  readonly hasPodSubnet?: boolean;
  readonly nodeResourceGroup?: string;
  readonly hardened?: boolean;
}

const LABEL_VALUE_MAX_LENGTH = 63;

/** For planning with no cluster at hand. */
export const DEFAULT_TRAITS: ClusterTraits = {
  ...traitsOf({ networkPlugin: 'azure', networkPluginMode: 'overlay' }),
  assumed: true,
};

export function traitsOf(facts: ClusterFacts): ClusterTraits {
  const plugin = facts.networkPlugin?.toLowerCase();
  const overlay = facts.networkPluginMode?.toLowerCase() === 'overlay';
  const labels = Object.entries({
    cluster: facts.nodeResourceGroup?.slice(0, LABEL_VALUE_MAX_LENGTH),
    'azure-cni-overlay': overlay && 'true',
    'podnetwork-type': overlay && 'overlay',
    'ebpf-dataplane': facts.networkDataplane?.toLowerCase() === 'cilium' && 'cilium',
    'network-policy': facts.networkPolicy?.toLowerCase(),
  }).flatMap(([name, value]) => (value ? [[`${AKS_DOMAIN}/${name}`, value] as const] : []));
  return {
    defaultMaxPods: defaultMaxPods(plugin, overlay, facts.hasPodSubnet ?? false),
    azureCni: plugin === 'azure',
    hardened: facts.hardened ?? false,
    labels: Object.fromEntries(labels),
  };
}

function defaultMaxPods(plugin: string | undefined, overlay: boolean, hasPodSubnet: boolean): number {
  if (overlay || plugin === 'none') return 250;
  // On a node subnet every pod slot takes one of the subnet's addresses up front.
  return plugin === 'azure' && !hasPodSubnet ? 30 : 110;
}
