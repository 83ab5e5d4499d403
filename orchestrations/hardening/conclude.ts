import pLimit from 'p-limit';
import { readKubeletConfig } from '../../shared/kubernetes/nodes.js';
import { messageOf } from '../../shared/model/errors.js';
import type { KubeletConfig } from '../../shared/model/hardening.js';
import { abridged } from '../../shared/model/text.js';
import { outdatedByHardening } from '../../shared/provider/agent-pools/hardening.js';
import { readSnapshot } from '../../shared/provisioning/io/snapshot.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { refusal } from '../../shared/state/modes.js';
import { nodePoolOf } from '../../shared/state/snapshot.js';
import { commandsFor } from '../../shared/upgrade/hardening/commands.js';
import { kubeletsToAsk, type PoolVerdict, verifyPools } from '../../shared/upgrade/hardening/verify.js';
import type { StepResult } from '../workflow/definition.js';

const KUBELETS_AT_ONCE = 8;
/** Past this the role is missing or the tunnel is down, and each further try could cost a timeout. */
const KUBELET_FAILURES_MAX = 16;
const KUBELETS_UNASKED =
  'Nodes whose kubelet could not be asked were judged by allocatable. Asking needs the role joiner-configz';

/** Verifies every Linux pool. Only what Joiner answers for can fail the workflow: its upgrade, and its new pools. */
export async function conclude(context: ClusterContext, hardened: boolean, setback?: string): Promise<StepResult> {
  const snapshot = await readSnapshot(context);
  const { configs, failures } = await askKubelets(context, kubeletsToAsk(snapshot));
  const verdicts = new Map(verifyPools(snapshot, hardened, configs).map((verdict) => [verdict.pool, verdict]));
  const wrong: string[] = [];
  const pools = snapshot.pools.flatMap((pool): (PoolVerdict & { commands?: string[] })[] => {
    const verdict = verdicts.get(pool.name);
    if (!verdict || verdict.verified) return verdict ? [verdict] : [];
    if (!verdict.owned)
      return [{ ...verdict, commands: commandsFor(pool, hardened, context.settings, snapshot.pools) }];
    if (!verdict.method) return [verdict];
    const isOlder = outdatedByHardening(pool, snapshot.managedCluster) !== undefined;
    if (!isOlder) wrong.push(`${pool.name} (${verdict.reason})`);
    const nodePool = nodePoolOf(pool, snapshot.cluster.nodePools);
    const hold = isOlder && refusal(snapshot.authority, 'disrupt', nodePool);
    return [hold ? { ...verdict, reason: `${verdict.reason}. It is not replaced while ${hold}` } : verdict];
  });

  const unasked = failures.slice(0, 1).map((cause) => `${KUBELETS_UNASKED}. ${cause}`);
  const result = { hardened, pools, warnings: [...unasked, ...settingWarnings(context, hardened)] };
  const cause = setback ?? (wrong.length > 0 && `these pools of Joiner's do not show it: ${abridged(wrong, 3)}`);
  if (!cause) return { end: 'succeeded', result };
  return { end: 'failed', error: `Node Hardening is ${hardened ? 'enabled' : 'disabled'}, but ${cause}`, result };
}

async function askKubelets(
  { kubernetes }: ClusterContext,
  nodes: readonly string[],
): Promise<{ configs: Map<string, KubeletConfig>; failures: string[] }> {
  const configs = new Map<string, KubeletConfig>();
  const failures: string[] = [];
  await pLimit(KUBELETS_AT_ONCE).map(nodes, async (node) => {
    if (failures.length >= KUBELET_FAILURES_MAX) return;
    try {
      configs.set(node, await readKubeletConfig(kubernetes, node));
    } catch (error) {
      failures.push(messageOf(error));
    }
  });
  return { configs, failures };
}

export function settingWarnings({ settings }: ClusterContext, hardened: boolean): string[] {
  const contradicts = settings.hardened && !hardened;
  return contradicts ? ['Joiner plans for hardened nodes until you remove "hardened" from JOINER_CLUSTERS'] : [];
}
