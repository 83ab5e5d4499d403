import type { HttpRequest } from '../http.js';
import type { AzureCluster } from './cluster.js';
import type { ManagedIdentity } from './identity.js';
import type { Operation } from './pool.js';
import type { Region } from './region.js';
import type { Subscription } from './subscription.js';

/** A request that has been authorised and routed. */
export interface Call {
  readonly request: HttpRequest;
  readonly apiVersion: string;
  readonly params: Readonly<Partial<Record<string, string>>>;
  readonly region: Region;
  readonly identity: ManagedIdentity;
  readonly subscription: Subscription;
  readonly skus: readonly unknown[];
  /** By subscription and id. */
  readonly operations: Map<string, Operation>;
  /** Of every subscription. */
  readonly clusters: ReadonlyMap<string, AzureCluster>;
  /** The subscription's cluster of that name, or else the path's. Refuses with 404 when there is none. */
  cluster(group?: string, name?: string): AzureCluster;
}
