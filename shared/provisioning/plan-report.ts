import { priceNode, roundCost, vmOf } from '../catalog/node-price.js';
import type { Catalog } from '../catalog/types.js';
import type { Cluster } from '../model/cluster.js';
import { sumOf } from '../model/collections.js';
import { type CapacityType, LABEL } from '../model/labels.js';
import type { Node } from '../model/node.js';
import { podKey } from '../model/pod.js';
import { MIB } from '../model/resources.js';
import { abridged, counted } from '../model/text.js';
import { withoutHeadroom } from '../scheduling/headroom.js';
import { Reservations } from '../scheduling/reserved.js';
import type { Plan, PlannedNode, Reason } from '../scheduling/types.js';

/** What `-o json` prints. Its field names are a promise to scripts. */
export interface Report {
  readonly launch: readonly ReportedLaunch[];
  readonly placed: readonly { readonly pod: string; readonly node: string }[];
  readonly remove: Removals['remove'];
  readonly keep: readonly { readonly node: string; readonly reasons: readonly Reason[] }[];
  readonly unschedulable: readonly { readonly pod: string; readonly reasons: readonly Reason[] }[];
  readonly hourlyCost: { readonly before: number; readonly after: number };
  readonly warnings: readonly string[];
}

export interface ReportedLaunch {
  readonly nodePool: string;
  readonly size: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly hourlyCost: number;
  readonly allocatable: { readonly cpuMillis: number; readonly memoryMiB: number; readonly pods: number };
  readonly pods: readonly string[];
}

export interface Removals {
  readonly remove: readonly { readonly node: string; readonly reason: string }[];
  /** Why each other node stays. */
  readonly stays: ReadonlyMap<string, Reason>;
}

export function toReport(
  whole: Plan,
  cluster: Cluster,
  catalog: Catalog,
  warnings: readonly string[],
  { remove, stays }: Removals = { remove: [], stays: new Map() },
): Report {
  const plan = withoutHeadroom(whole);
  const removed = new Set(remove.map(({ node }) => node));
  const kept = cluster.nodes.filter(({ name }) => !removed.has(name));
  const before = priceUserNodes(cluster, catalog, removed);
  const after = priceUserNodes({ ...cluster, nodes: kept }, catalog, removed);
  const reservations = Reservations.after(cluster.nodePools, kept);
  const launch = plan.launch.map((node) => toLaunch({ ...node, offering: reservations.bill(node.offering) }));
  return {
    launch,
    placed: plan.placed.map(({ pod, node }) => ({ pod: podKey(pod), node })),
    remove,
    keep: [...stays].map(([node, reason]) => ({ node, reasons: [reason] })),
    unschedulable: plan.unschedulable.map(({ pod, reasons }) => ({ pod: podKey(pod), reasons })),
    hourlyCost: {
      before: roundCost(sumOf(before.values(), Number)),
      after: roundCost(sumOf(after.values(), Number) + sumOf(launch, ({ hourlyCost }) => hourlyCost)),
    },
    warnings: [
      ...new Set([...warnings, ...plan.warnings, ...unpriced(cluster, catalog), ...unknownSizes(cluster, catalog)]),
    ],
  };
}

function toLaunch({ offering, pods }: PlannedNode): ReportedLaunch {
  const { cpu = 0, memory = 0, pods: slots = 0 } = offering.allocatable;
  return {
    nodePool: offering.nodePool.name,
    size: offering.size.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    hourlyCost: roundCost(offering.hourlyCost),
    allocatable: { cpuMillis: cpu, memoryMiB: Math.floor(memory / MIB), pods: slots },
    pods: pods.map(podKey),
  };
}

/** By node name, less System nodes and those whose size the catalog lacks. */
export function priceUserNodes(cluster: Cluster, catalog: Catalog, removed: ReadonlySet<string>): Map<string, number> {
  const classes = new Map(cluster.nodeClasses.map((nodeClass) => [nodeClass.name, nodeClass]));
  const classByPool = new Map(cluster.nodePools.map(({ name, nodeClassName }) => [name, classes.get(nodeClassName)]));
  const reservations = Reservations.after(cluster.nodePools, []);
  const prepaid = new Set(cluster.nodes.filter((node) => reservations.take(node)));
  // Azure applies a reservation to any VM of the size, so handing it from a plain agent pool to a NodePool saves nothing.
  for (const node of cluster.nodes.filter(({ name }) => removed.has(name))) {
    const handsOver = (name: string): boolean =>
      reservations.take({ labels: { ...node.labels, [LABEL.nodePool]: name } });
    if (!prepaid.has(node) && cluster.nodePools.some(({ name }) => handsOver(name))) prepaid.add(node);
  }
  const disksOnly = { ...catalog, sizes: catalog.sizes.map((size) => ({ ...size, prices: { 'on-demand': 0 } })) };
  const prices = new Map<string, number>();
  for (const node of cluster.nodes.filter(isUserNode)) {
    const nodeClass = classByPool.get(node.labels[LABEL.nodePool] ?? '');
    const price = priceNode(node, prepaid.has(node) ? disksOnly : catalog, nodeClass);
    if (price !== undefined) prices.set(node.name, price);
  }
  return prices;
}

export function isUserNode({ labels }: Node): boolean {
  return labels[LABEL.mode] !== 'system';
}

function unpriced({ nodes }: Cluster, catalog: Catalog): string[] {
  const sized = nodes.filter(isUserNode).map((node) => ({ node, size: vmOf(node, catalog).size }));
  const doubts = [
    ['leaves out', 'is not in the catalog', sized.filter(({ size }) => !size)],
    ['holds a high estimate for', 'has no price', sized.filter(({ size }) => size && !size.prices['on-demand'])],
  ] as const;
  return doubts
    .filter(([, , members]) => members.length > 0)
    .map(([verb, why, members]) => {
      const names = members.map(({ node }) => `${node.name} (${node.labels[LABEL.instanceType] ?? 'no size label'})`);
      return `The cost ${verb} ${counted(names.length, 'node')} whose size ${why}: ${abridged(names, 3)}`;
    });
}

function unknownSizes({ nodePools }: Cluster, { sizes }: Catalog): string[] {
  return nodePools.flatMap(({ name, reserved = {} }) =>
    Object.keys(reserved)
      .filter((size) => !sizes.some((each) => each.name.toLowerCase() === size.toLowerCase()))
      .map((size) => `NodePool ${name}: joiner/reserved names ${size}, which is not in the catalog`),
  );
}
