import { editNode, readNode } from '../../kubernetes/nodes.js';
import { deletePod, evictPod } from '../../kubernetes/pods.js';
import { readPodsOn } from '../../kubernetes/read.js';
import { ownedNodes } from '../../model/agent-pool.js';
import { LABEL } from '../../model/labels.js';
import type { Node } from '../../model/node.js';
import { nodeRef } from '../../model/notice.js';
import type { Pod } from '../../model/pod.js';
import { mustMove } from '../../model/pod.js';
import { counted } from '../../model/text.js';
import { MINUTE_MS, SECOND_MS } from '../../model/time.js';
import {
  EVICTION_DEADLINE,
  evictionDeadlineMs,
  type Interruption,
  isSpot,
  MAINTENANCE_DEADLINE,
} from '../../state/interruptions.js';
import { announce } from '../../state/io/announce.js';
import type { ClusterContext } from '../../state/io/context.js';
import { askGate } from '../../state/io/gate.js';
import { recordEviction } from '../../state/spot.js';
import { enqueue, wake } from '../../work.js';

/** Says that the cordon is Joiner's to lift. */
export const CORDONED = 'joiner/cordoned';
/** With more time than this, a replacement can come first. */
const URGENT_MS = 15 * MINUTE_MS;

/**
 * Empties a spot node at once, past every budget and annotation, since its pods die either way.
 * Seconds count, so the ledger comes last. A repeat does what is left.
 */
export async function answerNotice(context: ClusterContext, name: string, notice: Interruption): Promise<void> {
  const { kubernetes, ports, log } = context;
  const [node, { pools }] = await Promise.all([readNode(kubernetes, name), context.managedCluster()]);
  const isOwn =
    node && ownedNodes({ pools, cluster: { nodes: [node] }, installation: context.installation }).length > 0;
  const doubt = node && isOwn ? doubtAbout(notice, node, ports.clock.nowMs()) : 'it is no node of this installation';
  if (!node || doubt) return log.info(`Ignored an eviction notice for ${JSON.stringify(name)}: ${doubt}`);
  if (notice.deadlineMs - ports.clock.nowMs() > URGENT_MS) return noteMaintenance(context, node, notice.deadlineMs);

  const tell = (message: string): Promise<void> =>
    announce(context, [{ type: 'Warning', object: nodeRef(node), reason: 'SpotEviction', message }]);
  const due = `Azure evicts the VM at ${new Date(notice.deadlineMs).toISOString()}`;
  const refusal = await askGate(context, 'evacuate', [node.labels[LABEL.nodePool]]);
  if (refusal) return tell(`${due}. Its pods are left alone, because ${refusal}`);

  await cordon(context, node, notice.deadlineMs);
  const pods = (await readPodsOn(kubernetes, name)).pods.filter(mustMove);
  const results = await Promise.allSettled(pods.map((pod) => turnOut(context, pod, notice.deadlineMs)));
  await context.ledger.change((ledger) => recordEviction(ledger, node, ports.clock.nowMs()));
  if (pods.length > 0 || evictionDeadlineMs(node) === undefined) {
    await enqueue(ports, { cluster: context.settings.name, type: 'provision' });
    await tell(`${due}. The node is cordoned, and ${counted(pods.length, 'pod')} told to stop`);
  }
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

/** Records a warning on the Node, or with no deadline takes it back. Housekeeping then replaces the node. */
export async function noteMaintenance(context: ClusterContext, node: Node, deadlineMs?: number): Promise<void> {
  if (deadlineMs !== undefined && (await askGate(context, 'evacuate', [node.labels[LABEL.nodePool]]))) return;
  const deadline = deadlineMs === undefined ? null : new Date(deadlineMs).toISOString();
  await editNode(context.kubernetes, node.name, () => ({ annotations: { [MAINTENANCE_DEADLINE]: deadline } }));
  await wake(context, 'housekeep');
}

/** For a VM that has outlived its notice. Joiner lifts its own cordon in every mode. */
export async function giveBack(context: ClusterContext, seen: Node): Promise<void> {
  await editNode(context.kubernetes, seen.name, (node) =>
    evictionDeadlineMs(node) === evictionDeadlineMs(seen)
      ? {
          annotations: { [EVICTION_DEADLINE]: null, [CORDONED]: null },
          cordoned: node.annotations[CORDONED] ? false : undefined,
        }
      : undefined,
  );
  const message = 'The VM has outlived its eviction notice, so the node is back in service';
  await announce(context, [{ type: 'Normal', object: nodeRef(seen), reason: 'EvictionCalledOff', message }]);
}

function doubtAbout({ noticedAtMs, deadlineMs }: Interruption, node: Node, nowMs: number): string | undefined {
  if (!isSpot(node)) return 'it is not a spot node';
  if ((node.createdAtMs ?? Infinity) > noticedAtMs) return 'the Node is younger than the notice';
  return deadlineMs <= nowMs ? 'the notice is past its deadline' : undefined;
}

function cordon({ kubernetes }: ClusterContext, { name }: Node, deadlineMs: number): Promise<void> {
  return editNode(kubernetes, name, (node) => {
    if (node.cordoned && evictionDeadlineMs(node) === deadlineMs) return undefined;
    const annotations = { [EVICTION_DEADLINE]: new Date(deadlineMs).toISOString() };
    return node.cordoned ? { annotations } : { annotations: { ...annotations, [CORDONED]: 'true' }, cordoned: true };
  });
}

async function turnOut({ kubernetes, ports }: ClusterContext, pod: Pod, deadlineMs: number): Promise<void> {
  // Zero would remove the pod before it has stopped, and a StatefulSet could then run it twice.
  const graceSeconds = (): number =>
    Math.max(1, Math.min(pod.spec.gracePeriodSeconds, Math.floor((deadlineMs - ports.clock.nowMs()) / SECOND_MS)));
  const refused = await evictPod(kubernetes, pod, { gracePeriodSeconds: graceSeconds() }).catch(() => true);
  if (refused) await deletePod(kubernetes, pod, graceSeconds());
}
