import { type Labels, labelOf } from './labels.js';

export type Operator = 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt' | 'Gte' | 'Lte';

export interface Requirement {
  readonly key: string;
  readonly operator: Operator;
  readonly values: readonly string[];
  /** NodePools only. */
  readonly minValues?: number;
}

/** Every requirement must hold, so an empty selector matches everything. */
export type Selector = readonly Requirement[];

export function matches(selector: Selector, labels: Labels): boolean {
  return selector.every((requirement) => admits(requirement, labelOf(labels, requirement.key)));
}

/** The selector that matches exactly these label values. */
export function equalities(wanted: Labels | null | undefined): Selector {
  return Object.entries(wanted ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

export function admits({ operator, values }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return integer(value) > integer(values[0]);
    case 'Lt':
      return integer(value) < integer(values[0]);
    case 'Gte':
      return integer(value) >= integer(values[0]);
    case 'Lte':
      return integer(value) <= integer(values[0]);
  }
}

function integer(text: string | undefined): number {
  return text !== undefined && /^[+-]?\d+$/.test(text) ? Number(text) : Number.NaN;
}
