import { isWellKnownLabel } from '../../catalog/offerings.js';
import { compareText, groupBy } from '../../model/collections.js';
import type { Labels } from '../../model/labels.js';
import type { NodePool } from '../../model/node-pool.js';
import type { Pod } from '../../model/pod.js';
import { admits, type Requirement, type Selector } from '../../model/requirements.js';

/** The value of a label that must exist when nothing says what it should be. */
const ANY_VALUE = 'default';

/** Those on keys whose value is left to the planner. */
export function customRequirements({ requirements, labels }: NodePool): Requirement[] {
  return requirements.filter(({ key }) => !isWellKnownLabel(key) && !Object.hasOwn(labels, key));
}

/** The ways to fill in a NodePool's custom requirement keys that these pods could need, the default first. */
export function customLabelChoices(nodePool: NodePool, pods: readonly Pod[]): Labels[] {
  const custom = customRequirements(nodePool);
  if (custom.length === 0) return [{}];
  const byKey = groupBy(custom, ({ key }) => key);
  const choices = new Map<string, Labels>();
  for (const selector of [[], ...pods.flatMap((pod) => wishesOf(pod, byKey))]) {
    const labels = labelsFor(byKey, selector);
    if (labels) choices.set(selector.length === 0 ? '' : JSON.stringify(labels), labels);
  }
  choices.delete(JSON.stringify(choices.get('')));
  return [...choices].sort(([a], [b]) => compareText(a, b)).map(([, labels]) => labels);
}

function wishesOf({ spec }: Pod, byKey: ReadonlyMap<string, Selector>): Selector[] {
  const required = spec.requiredNodeAffinity?.map(({ labels }) => labels) ?? [[]];
  const preferred = [[], ...spec.preferredNodeAffinity.map(({ term }) => term.labels)];
  let wishes: Selector[] = required.flatMap((must) =>
    preferred.map((like) => [...spec.nodeSelector, ...must, ...like]),
  );
  // A pod that spreads over a custom key needs a node of each value.
  for (const key of new Set([...spec.topologySpread, ...spec.podAntiAffinity].map(({ topologyKey }) => topologyKey))) {
    const domains = byKey.get(key)?.find(({ operator }) => operator === 'In')?.values;
    if (!domains) continue;
    wishes = wishes.flatMap((wish) =>
      domains.map((value): Selector => [...wish, { key, operator: 'In', values: [value] }]),
    );
  }
  return wishes;
}

function labelsFor(byKey: ReadonlyMap<string, Selector>, selector: Selector): Labels | undefined {
  const labels: Record<string, string> = {};
  for (const [key, own] of byKey) {
    const requirements = [...own, ...selector.filter((requirement) => requirement.key === key)];
    const candidates = [undefined, ...requirements.flatMap(valuesNear), ANY_VALUE];
    const at = candidates.findIndex((value) => requirements.every((requirement) => admits(requirement, value)));
    if (at < 0) return undefined;
    const value = candidates[at];
    if (value !== undefined) labels[key] = value;
  }
  return labels;
}

function valuesNear({ operator, values }: Requirement): readonly string[] {
  if (operator === 'Gt') return [String(Number(values[0]) + 1)];
  if (operator === 'Lt') return [String(Math.max(0, Number(values[0]) - 1))];
  return values;
}
