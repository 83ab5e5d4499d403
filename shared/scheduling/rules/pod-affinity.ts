import { labelOf } from '../../model/labels.js';
import type { Pod } from '../../model/pod.js';
import type { Tally, Term } from '../state/topology.js';
import type { FleetNode, Reason } from '../types.js';

export function checkPodAffinity(
  pod: Pod,
  terms: readonly Term[],
  node: FleetNode,
  except?: string,
): Reason | undefined {
  const unmet = terms.find(({ key, tally }) => key !== except && tally.around(node) === 0);
  if (!unmet) return undefined;
  if (isFirstOfItsKind(pod, terms) && terms.every(({ key }) => labelOf(node.labels, key) !== undefined))
    return undefined;
  return unmetAffinity(unmet.key);
}

/** A pod that its own terms select may go anywhere while no other such pod runs. */
export function isFirstOfItsKind(pod: Pod, terms: readonly Term[]): boolean {
  return terms.every(({ set, tally }) => tally.counts.size === 0 && set.has(pod));
}

export function unmetAffinity(key: string): Reason {
  return {
    code: 'PodAffinity',
    message: `pod affinity needs a matching pod in the same ${key}; start one, make room beside it or relax the term`,
  };
}

export function checkPodAntiAffinity(terms: readonly Term[], node: FleetNode, except?: string): Reason | undefined {
  const broken = terms.find(({ key, tally }) => key !== except && tally.around(node) > 0);
  return (
    broken && {
      code: 'PodAntiAffinity',
      message: `pod anti-affinity needs a ${broken.key} without a matching pod; allow more of them or make it preferred`,
    }
  );
}

/** Anti-affinity binds both ways: the terms of pods already there keep a newcomer out. */
export function checkRepellers(repellers: readonly Tally[], node: FleetNode, except?: string): Reason | undefined {
  const broken = repellers.find((tally) => tally.scope.key !== except && tally.around(node) > 0);
  return (
    broken && {
      code: 'PodAntiAffinity',
      message: `another pod's anti-affinity keeps this one out of its ${broken.scope.key}; allow more of them or relax that term`,
    }
  );
}
