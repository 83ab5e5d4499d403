import type { Operation } from '../../azure/agent-pools.js';
import type { Node } from '../../model/node.js';
import type { ClusterContext } from '../../state/io/context.js';
import type { Launch, Ledger } from '../../state/ledger.js';
import type { AcceptedScaleUp } from '../../state/scale-up.js';
import type { PoolChore } from '../agent-pools/chores.js';
import { agentPoolProvider } from '../agent-pools/io/provider.js';

/** How the app launches, lists and deletes nodes. Every call may be repeated, and none waits for Azure to finish. */
export interface NodeProvider {
  /** Gets the launch's request accepted, or closes the launch. Until then it answers how long to wait. */
  launch(launch: Launch, ledger: Ledger): Promise<number | undefined>;
  operationOf(launch: Launch & { request: AcceptedScaleUp }): Promise<Operation>;
  /** The machines that have come for the launch. */
  launched(launch: Launch): Promise<string[]>;
  /** Removes what a launch that fell short has left behind, and says whether that is done. */
  cleanUp(launch: Launch): Promise<boolean>;
  /** The machines of a pool, by the names of their Nodes. */
  list(pool: string): Promise<string[]>;
  /** Reads what a deletion must rest on. Nothing while the pool is busy with an operation that ends soon. */
  prepareDeletion(pool: string, takesOtherPools?: boolean): Promise<Deletion | undefined>;
  /** `nodes` were read before the call. */
  doChore(kind: PoolChore, pool: string, nodes: readonly Node[]): Promise<void>;
}

export interface Deletion {
  readonly machines: readonly string[];
  /** Why none of them may be deleted. */
  readonly obstacle?: string;
  /** Why the last operation failed. */
  readonly failure?: string;
  /** No drain comes with this. */
  delete(machines: readonly string[]): Promise<unknown>;
}

/** Agent pools are the only implementation. */
export function providerOf(context: ClusterContext): NodeProvider {
  return agentPoolProvider(context);
}
