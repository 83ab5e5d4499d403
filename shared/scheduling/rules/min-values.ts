import { labelOf } from '../../model/labels.js';
import type { Requirement } from '../../model/requirements.js';
import type { Option } from '../offerings/option.js';
import { fits, type Vector } from '../packing/problem.js';

/** The first `minValues` requirement of a NodePool that its options with this much room fall short of. */
export function unmetMinValues(
  requirements: readonly Requirement[],
  options: readonly Option[],
  demand: Vector,
): Requirement | undefined {
  return requirements.find(({ key, minValues = 0 }) => {
    if (minValues <= 1) return false;
    const values = new Set<string>();
    // From the dear end, where the sizes with enough room are.
    for (let at = options.length - 1; at >= 0 && values.size < minValues; at--) {
      const option = options[at];
      const value = option && fits(demand, option.room) ? labelOf(option.labels, key) : undefined;
      if (value !== undefined) values.add(value);
    }
    return values.size < minValues;
  });
}
