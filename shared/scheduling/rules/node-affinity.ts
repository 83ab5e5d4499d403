import { sumOf } from '../../model/collections.js';
import type { NodeSelectorTerm, PodSpec } from '../../model/pod.js';
import { matches, type Requirement } from '../../model/requirements.js';
import type { FleetNode, Reason } from '../types.js';

type Named = Pick<FleetNode, 'name' | 'labels'>;

export function checkNodeAffinity(spec: PodSpec, node: Named): Reason | undefined {
  if (fitsNodeAffinity(spec, node)) return undefined;
  return { code: 'NodeAffinity', message: "the node does not match the pod's node selector or required node affinity" };
}

export function fitsNodeAffinity({ nodeSelector, requiredNodeAffinity }: PodSpec, node: Named): boolean {
  return matches(nodeSelector, node.labels) && matchesAnyTerm(requiredNodeAffinity, node);
}

/** The weight of the preferred terms that the node meets. */
export function preferenceScore({ preferredNodeAffinity }: PodSpec, node: Named): number {
  return sumOf(preferredNodeAffinity, ({ weight, term }) => (matchesTerm(term, node) ? weight : 0));
}

export function matchesAnyTerm(terms: readonly NodeSelectorTerm[] | undefined, node: Named): boolean {
  return terms === undefined || terms.some((term) => matchesTerm(term, node));
}

function matchesTerm({ labels, fields }: NodeSelectorTerm, node: Named): boolean {
  if (fields.length === 0) return labels.length > 0 && matches(labels, node.labels);
  return matches(labels, node.labels) && matches(fields, { 'metadata.name': node.name });
}

export function formatRequirement({ key, operator, values }: Requirement): string {
  return values.length > 0 ? `${key} ${operator} [${values.join(', ')}]` : `${key} ${operator}`;
}

export function formatTerms(terms: readonly NodeSelectorTerm[]): string {
  const texts = terms.map(({ labels, fields }) => [...labels, ...fields].map(formatRequirement).join(' and '));
  return texts.filter(Boolean).join(' or ') || 'an empty term';
}
