import { adjust } from '../../model/collections.js';
import { labelOf } from '../../model/labels.js';
import type { FleetNode } from '../types.js';
import type { Resident } from './host.js';

/** The nodes that a topology rule looks at, and the domains they form. */
export class Scope {
  /** Nodes by domain. */
  readonly domains = new Map<string, number>();
  private readonly domainByNode = new Map<FleetNode, string>();

  constructor(
    readonly key: string,
    private readonly covers: (node: FleetNode) => boolean,
  ) {}

  domainOf(node: FleetNode): string | undefined {
    return this.domainByNode.get(node);
  }

  track(node: FleetNode, change: 1 | -1): void {
    const domain = labelOf(node.labels, this.key);
    if (domain === undefined || !this.covers(node)) return;
    adjust(this.domains, domain, change);
    if (change === 1) this.domainByNode.set(node, domain);
    else this.domainByNode.delete(node);
  }
}

/** How many pods of a set each domain holds. */
export class Tally {
  readonly counts = new Map<string, number>();
  private lowestCount: number | undefined;

  constructor(
    readonly scope: Scope,
    private readonly countsTerminating: boolean,
  ) {}

  /** The count in the node's domain. */
  around(node: FleetNode): number {
    const domain = labelOf(node.labels, this.scope.key);
    return domain === undefined ? 0 : (this.counts.get(domain) ?? 0);
  }

  /** The count in the emptiest domain. */
  lowest(): number {
    if (this.counts.size < this.scope.domains.size) return 0;
    this.lowestCount ??= [...this.counts.values()].reduce((a, b) => Math.min(a, b), Infinity);
    return this.lowestCount;
  }

  track({ pod, host }: Resident, change: 1 | -1): void {
    const domain = this.scope.domainOf(host.node);
    if (domain === undefined || (pod.deletionAtMs !== undefined && !this.countsTerminating)) return;
    adjust(this.counts, domain, change);
    this.lowestCount = undefined;
  }
}
