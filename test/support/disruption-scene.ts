import { listOfferings } from '../../shared/catalog/offerings.js';
import { decideMoves } from '../../shared/disruption/consolidation/moves.js';
import type { Disruption, DisruptionInput } from '../../shared/disruption/types.js';
import { LABEL } from '../../shared/model/labels.js';
import { aMarket } from './catalog.js';
import { atRest, NOW_MS } from './disruption.js';
import { aNode, aNodeClass, aNodePool, aPod, clusterOf } from './objects.js';
import { inputOf, isIn } from './scheduling.js';

export const HOUR = 3_600_000;
const ON_DEMAND = isIn(LABEL.capacityType, 'on-demand');

type PoolOptions = NonNullable<Parameters<typeof aNodePool>[0]> & { disruption?: object };
type NodeOptions = NonNullable<Parameters<typeof aNode>[0]> & { zone?: number; ageHours?: number };
type PodOptions = NonNullable<Parameters<typeof aPod>[0]>;

/** On-demand, with no limit on disruption unless it is given one. */
export function pool({ disruption, requirements = [], ...options }: PoolOptions = {}) {
  const spec = { disruption: { budgets: [{ nodes: '100%' }], ...disruption } };
  return aNodePool({ requirements: [ON_DEMAND, ...requirements], spec, ...options });
}

const { nodePools, nodeClasses } = clusterOf(pool(), aNodeClass());
const OFFERINGS = listOfferings(nodePools[0]!, nodeClasses[0]!, aMarket());

/** A Standard_D<vCpus>s_v5 as Joiner would have bought it. */
export function node(name: string, vCpus = 4, { zone = 1, ageHours = 1, labels, ...options }: NodeOptions = {}) {
  const offering = OFFERINGS.find((each) => each.size.vCpus === vCpus && each.zone === `eastus-${zone}`)!;
  const { cpu, memory, pods } = offering.allocatable;
  const creationTimestamp = new Date(NOW_MS - ageHours * HOUR).toISOString();
  return aNode({
    name,
    cpu: `${cpu}m`,
    memory,
    pods,
    labels: { ...offering.labels, ...labels },
    ...options,
    metadata: { creationTimestamp, ...options.metadata },
  });
}

/** A running pod of its own ReplicaSet. */
export function pod(name: string, nodeName: string | undefined, cpu: number | string = 1, options: PodOptions = {}) {
  return aPod({ name, nodeName, cpu, owner: { kind: 'ReplicaSet', name }, ...options });
}

export function scene(objects: object[], fields: Partial<DisruptionInput> = {}): DisruptionInput {
  const hasPool = objects.some((object) => 'kind' in object && object.kind === 'NodePool');
  return { ...atRest(inputOf(hasPool ? objects : [...objects, pool()])), ...fields };
}

export const decide = (objects: object[], fields?: Partial<DisruptionInput>) => decideMoves(scene(objects, fields));

/** Such as `Underutilized a+b -> D4`. */
export function movesOf({ moves }: Disruption): string[] {
  return moves.map(({ reason, sources, launch }) => {
    const sizes = launch.map(({ offering }) => `D${offering.size.vCpus}`).sort();
    const names = sources.map(({ name }) => name).sort();
    return `${reason} ${names.join('+')}${sizes.length > 0 ? ` -> ${sizes.join('+')}` : ''}`;
  });
}

export const staysOf = ({ stays }: Pick<Disruption, 'stays'>) =>
  Object.fromEntries([...stays].map(([name, { code }]) => [name, code]));

export const PINNED = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
