import type { Cluster } from '../../shared/model/cluster.js';
import { abridged, counted } from '../../shared/model/text.js';
import { isUserNode } from '../../shared/provisioning/plan-report.js';
import type { HardeningImpact, HardeningReport } from '../../shared/upgrade/hardening/impact.js';
import type { Switched } from '../../shared/upgrade/hardening/impact-nodes.js';
import { columns, groups } from './columns.js';
import { monthly } from './table.js';

const GROUPS_SHOWN_MAX = 20;

/** A repack moves the pods of non-System nodes anyway, and must see which node each comes from. */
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
  return [renderPools(pools), [summary, renderDisplaced(displaced)].filter(Boolean).join('\n')]
    .filter(Boolean)
    .join('\n\n');
}

function renderPools(pools: HardeningImpact['pools']): string {
  if (pools.length === 0) return '';
  const rows = pools.map(({ agentPool, size, system, nodes, lossPerNode, hostMemoryLimitMiB, displacedPods }) => {
    const { cpuMillis, memoryMiB, storageMiB } = lossPerNode;
    const loss =
      cpuMillis === 0 ? 'nothing: already hardened' : `${cpuMillis}m, ${memoryMiB}Mi memory, ${storageMiB}Mi disk`;
    return [
      `${agentPool || '-'}${system ? ' (System)' : ''}`,
      size || '-',
      nodes,
      loss,
      `${hostMemoryLimitMiB}Mi`,
      displacedPods,
    ];
  });
  return columns(
    {
      'AGENT POOL': 'left',
      SIZE: 'left',
      NODES: 'right',
      'EACH NODE LOSES': 'left',
      'HOST CAP': 'right',
      DISPLACED: 'right',
    },
    rows,
  );
}

function renderDisplaced(displaced: HardeningImpact['displaced']): string {
  const lines = groups(displaced, ({ agentPool, lacks }) => [agentPool, lacks]).map((alike) => {
    const [{ agentPool, lacks }] = alike;
    const pods = alike.map(({ pod }) => pod);
    return `  Too little ${lacks}${agentPool && ` in ${agentPool}`}: ${abridged(pods, 5)}`;
  });
  return abridged(lines, GROUPS_SHOWN_MAX, '\n');
}
