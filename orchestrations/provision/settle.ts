import { UNBOUND_PODS } from '../../shared/kubernetes/read.js';
import type { ClusterContext } from '../../shared/state/io/context.js';
import { BATCH_IDLE_MS } from './orchestrator.js';

export async function countUnbound({ kubernetes }: ClusterContext): Promise<number> {
  return (await kubernetes.list('Pod', UNBOUND_PODS)).length;
}

/**
 * Waits out one idle period, and says whether pods have stopped arriving, as they mostly have. It runs before the
 * orchestration, where a wait would cost several trips through Durable's queues.
 */
export async function awaitBatch(context: ClusterContext): Promise<boolean> {
  const count = (): Promise<number> => countUnbound(context).catch(() => Number.NaN);
  const [before] = await Promise.all([count(), context.ports.clock.sleep(BATCH_IDLE_MS)]);
  return (await count()) <= before;
}
