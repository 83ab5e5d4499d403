import { z } from 'zod';
import type { NodeSelectorTerm } from '../pod.js';
import { equalities, type Operator, type Requirement, type Selector } from '../requirements.js';
import { complain, fieldsOf, isRecord, labels, mapping, name, oneOf, remarked, text } from './fields.js';
import { warningForLabel } from './well-known-labels.js';

const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

export function requirementShape(operators: readonly Operator[]) {
  return { key: z.string().min(1, 'must not be empty'), operator: oneOf(operators), values: z.array(text).nullish() };
}

export function toRequirement(
  written: { key: string; operator: Operator; values?: string[] | null },
  context: z.core.$RefinementCtx,
): Requirement {
  const requirement = { key: written.key, operator: written.operator, values: written.values ?? [] };
  const fault = faultInValues(requirement);
  return fault ? complain(context, fault, 'values') : requirement;
}

function faultInValues({ operator, values }: Requirement): string | undefined {
  if (operator === 'In' || operator === 'NotIn')
    return values.length > 0 ? undefined : `${operator} needs at least one value`;
  if (operator === 'Exists' || operator === 'DoesNotExist')
    return values.length === 0 ? undefined : `${operator} takes no values`;
  return values.length === 1 && /^[+-]?\d+$/.test(values[0] ?? '')
    ? undefined
    : `${operator} needs exactly one whole number`;
}

export const labelSelector = mapping({
  matchLabels: labels,
  matchExpressions: z.array(mapping(requirementShape(SET_OPERATORS)).transform(toRequirement)).nullish(),
})
  .transform(({ matchLabels, matchExpressions }): Selector => [...equalities(matchLabels), ...(matchExpressions ?? [])])
  .nullish();

export const nodeSelector = remarked(labels, {
  warning: (wanted) =>
    Object.entries(fieldsOf(wanted))
      .flatMap(([key, value]) => warningForLabel(key, [value]) ?? [])
      .join(' '),
});

export const topologyKey = remarked(name, { warning: (key) => warningForLabel(key, []) });

const nodeRequirement = remarked(mapping(requirementShape([...SET_OPERATORS, 'Gt', 'Lt'])), {
  warning: (written) => (isRecord(written) ? warningForLabel(written.key, written.values) : undefined),
}).transform(toRequirement);

export const nodeSelectorTerm = mapping({
  matchExpressions: z.array(nodeRequirement).nullish(),
  matchFields: z.array(nodeRequirement).nullish(),
}).transform((term): NodeSelectorTerm => ({ labels: term.matchExpressions ?? [], fields: term.matchFields ?? [] }));

export const nodeSelectorTerms = mapping({ nodeSelectorTerms: z.array(nodeSelectorTerm) }).nullish();
