import type { PoolSpec } from '../model/pool-spec.js';

/** Fixed capacity to add. It belongs to the operator, so it has neither Joiner's tags nor `karpenter.sh/nodepool`. */
export type FixedCapacity =
  | { readonly action: 'create'; readonly pool: string; readonly nodes: number; readonly spec: PoolSpec }
  | { readonly action: 'grow'; readonly pool: string; readonly nodes: number };

/** What would stall a migration or hurt a workload. A request accepts it by its `code`. */
export interface Blocker {
  readonly code: string;
  /** Names the object, the cause and the fix. */
  readonly message: string;
}
