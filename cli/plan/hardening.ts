import type { Cluster } from '../../shared/model/cluster.js';
import { abridged, counted } from '../../shared/model/text.js';
import { isUserNode } from '../../shared/provisioning/plan-report.js';
import type { HardeningImpact, HardeningReport } from '../../shared/upgrade/hardening/impact.js';
import type { Switched } from '../../shared/upgrade/hardening/impact-nodes.js';
import { groups, monthly, sections, table } from '../format.js';

const GROUPS_SHOWN_MAX = 20;

/** Keeps the displaced pods of non-System nodes bound: a repack moves them anyway, and must see where each comes from. */
export function forRepack({ cluster, nodes }: Switched): Cluster {
  const leaving = nodes.filter(({ node }) => isUserNode(node)).flatMap(({ displaced }) => displaced);
  const bound = new Map(leaving.map(({ pod }) => [pod.uid, pod]));
  return { ...cluster, pods: cluster.pods.map((pod) => bound.get(pod.uid) ?? pod) };
}

export function renderHardening({ hardening }: HardeningReport): string {
  const { pools, displaced, addedHourlyCost } = hardening;
  const cost = Math.abs(addedHourlyCost);
  const amount = `$${cost.toFixed(3)} an hour (about $${monthly(cost)} a month)`;
  const bill = cost === 0 ? 'adds nothing to' : addedHourlyCost > 0 ? `adds ${amount} to` : `takes ${amount} off`;
  const fit =
    displaced.length > 0
      ? `${counted(displaced.length, 'running pod')} would no longer fit.`
      : 'Every running pod still fits.';
  const summary = `Node Hardening ${bill} this plan.${pools.length > 0 ? ` ${fit}` : ''}`;
  return sections(renderPools(pools), [summary, renderDisplaced(displaced)].filter(Boolean).join('\n'));
}

function renderPools(pools: HardeningImpact['pools']): string {
  return table(pools, {
    'AGENT POOL': ({ agentPool, system }) => `${agentPool || '-'}${system ? ' (System)' : ''}`,
    SIZE: ({ size }) => size,
    '>NODES': ({ nodes }) => nodes,
    'EACH NODE LOSES': ({ lossPerNode: { cpuMillis, memoryMiB, storageMiB } }) =>
      cpuMillis === 0 ? 'nothing: already hardened' : `${cpuMillis}m, ${memoryMiB}Mi memory, ${storageMiB}Mi disk`,
    '>HOST CAP': ({ hostMemoryLimitMiB }) => `${hostMemoryLimitMiB}Mi`,
    '>DISPLACED': ({ displacedPods }) => displacedPods,
  });
}

function renderDisplaced(displaced: HardeningImpact['displaced']): string {
  const lines = groups(displaced, ({ agentPool, lacks }) => [agentPool, lacks]).map((alike) => {
    const [{ agentPool, lacks }] = alike;
    const pods = alike.map(({ pod }) => pod);
    return `  Too little ${lacks}${agentPool && ` in ${agentPool}`}: ${abridged(pods, 5)}`;
  });
  return abridged(lines, GROUPS_SHOWN_MAX, '\n');
}
