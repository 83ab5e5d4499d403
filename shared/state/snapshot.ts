import type { ManagedCluster, Market } from '../catalog/types.js';
import type { AgentPool } from '../model/agent-pool.js';
import type { Cluster } from '../model/cluster.js';
import type { Images } from './image-record.js';
import type { Ledger } from './ledger.js';
import type { Authority } from './modes.js';

/** Everything a decision rests on, read in the order ledger, Azure, Nodes, pods. */
export interface Snapshot {
  readonly nowMs: number;
  readonly installation: string;
  readonly ledger: Ledger;
  readonly images: Images;
  readonly managedCluster: ManagedCluster;
  readonly pools: readonly AgentPool[];
  readonly cluster: Cluster;
  readonly market: Market;
  readonly authority: Authority;
  /** From the catalog's sources. */
  readonly warnings: readonly string[];
}
