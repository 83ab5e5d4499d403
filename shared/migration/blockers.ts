import { allowance } from '../disruption/budgets.js';
import type { Cluster, Problem } from '../model/cluster.js';
import { LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import type { DisruptionBudget } from '../model/node-pool.js';
import { HOUR_MS } from '../model/time.js';
import type { Snapshot } from '../state/snapshot.js';
import { type Finding, toBlockers } from './blocker-findings.js';
import { capacityFindings } from './blockers-of-capacity.js';
import { evictionFindings } from './blockers-of-eviction.js';
import { type FixedPlan, provisionedNodes } from './fixed/capacity.js';
import { provenanceOf, type RawNap } from './git-owners.js';
import type { Blocker } from './types.js';

const DEFAULT_NODE_POOLS = ['default', 'system-surge'];

/** What would stall a move to fixed pools, or hurt a workload on the way. */
export function findBlockers(snapshot: Snapshot, fixed: FixedPlan, raw: RawNap): Blocker[] {
  const leaving = provisionedNodes(snapshot.cluster);
  return toBlockers([
    ...capacityFindings(snapshot, fixed, leaving),
    ...unreadable(snapshot.cluster, leaving),
    ...missingClasses(snapshot.cluster, leaving),
    ...reverters(snapshot, raw),
    ...zeroBudgets(snapshot, leaving),
    ...evictionFindings(snapshot, leaving),
  ]);
}

function unreadable({ problems }: Cluster, leaving: readonly Node[]): Finding[] {
  const names = new Set(leaving.map(({ name }) => name));
  const describe = ({
    object: { kind, namespace, name },
    field,
    message,
  }: Problem): Pick<Finding, 'object' | 'cause'> => ({
    object: `${kind} ${namespace ? `${namespace}/` : ''}${name}`,
    cause: field ? `${field}: ${message}` : message,
  });
  return problems
    .filter(({ severity }) => severity === 'error')
    .flatMap((problem): Finding[] => {
      const { kind } = problem.object;
      if (kind === 'NodePool' || kind === 'AKSNodeClass')
        return [
          { ...describe(problem), code: 'InvalidNodePool', fix: 'Correct it, or no fixed pool is modelled on it' },
        ];
      const matters = kind === 'Pod' ? names.has(problem.nodeName ?? '') : names.size > 0;
      return matters
        ? [{ ...describe(problem), code: 'Unreadable', fix: 'Correct it, or the plan leaves it out' }]
        : [];
    });
}

function missingClasses({ nodePools, nodeClasses }: Cluster, leaving: readonly Node[]): Finding[] {
  const used = usedNodePools(leaving);
  return nodePools
    .filter(({ name, nodeClassName }) => used.has(name) && !nodeClasses.some((each) => each.name === nodeClassName))
    .map(({ name, nodeClassName }) => ({
      code: 'InvalidNodePool',
      object: `NodePool ${name}`,
      cause: `AKSNodeClass ${nodeClassName} is missing or invalid`,
      fix: 'Create it or correct nodeClassRef',
    }));
}

function reverters({ managedCluster }: Snapshot, raw: RawNap): Finding[] {
  const aksKeepsDefaults = managedCluster.napEnabled && raw.defaultNodePools !== 'None';
  return provenanceOf(raw).flatMap(({ nodePool, fromAks, owner }) => {
    const object = `NodePool ${nodePool}`;
    const findings: Finding[] = [];
    if (owner) {
      const cause = `${owner.title} would revert the limit and the taint`;
      findings.push({ code: 'GitOpsOwner', object, cause, fix: `${owner.suspend}, then accept this blocker` });
    }
    const hasDefaultName = raw.defaultNodePools === 'Auto' && DEFAULT_NODE_POOLS.includes(nodePool);
    if (aksKeepsDefaults && (fromAks || hasDefaultName)) {
      findings.push({
        code: 'DefaultNodePools',
        object,
        cause:
          'defaultNodePools is Auto, so AKS may put its default NodePools back as they were, which pauses the migration',
        fix: 'Accept this blocker, or move their pods to a NodePool of your own and only then set defaultNodePools to None, which may delete them and drain their nodes',
      });
    }
    return findings;
  });
}

/** Nodes leave as `Drifted`. A scheduled budget of zero counts while it is in force. */
export function zeroBudgets({ cluster, nowMs }: Snapshot, leaving: readonly Node[]): Finding[] {
  const used = usedNodePools(leaving);
  const isZero = ({ nodes }: DisruptionBudget): boolean => ('count' in nodes ? nodes.count : nodes.percent) === 0;
  return cluster.nodePools
    .filter(({ name }) => used.has(name))
    .flatMap((nodePool) =>
      nodePool.budgets
        .filter(isZero)
        .filter(
          (budget) =>
            allowance({ ...nodePool, budgets: [budget] }, 'Drifted', { nodes: [], leaving: new Set(), nowMs }) === 0,
        )
        .map(({ window }): Finding => {
          const when = window ? ` for ${+(window.durationMs / HOUR_MS).toFixed(2)}h from "${window.schedule}"` : '';
          return {
            code: 'ZeroBudget',
            object: `NodePool ${nodePool.name}`,
            cause: `a disruption budget of 0 lets no node leave as Drifted${when}`,
            fix: `Raise it, or limit its reasons to Empty and Underutilized${window ? ', or wait until the window ends' : ''}`,
          };
        }),
    );
}

function usedNodePools(nodes: readonly Node[]): Set<string | undefined> {
  return new Set(nodes.map(({ labels }) => labels[LABEL.nodePool]));
}
