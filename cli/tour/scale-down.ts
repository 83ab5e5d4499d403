import { DISRUPTED_TAINT } from '../../shared/model/node.js';
import { counted } from '../../shared/model/text.js';
import { APP } from './scale-up.js';
import type { Scene, Stage } from './stage.js';

const REPLICAS = 2;

export const scaleDown: Scene = {
  title: 'Work shrinks, and the bill follows',
  async play(stage) {
    const before = stage.nodes().map(({ metadata }) => metadata.name);
    stage.cluster.kubernetes.scale(APP, REPLICAS);
    stage.say(`Deployment ${APP} is scaled down to ${REPLICAS} pods`);

    await stage.waitFor('a node to be removed', () => tellMoves(stage) > 0);
    await stage.waitFor('the cluster to settle', () => {
      tellMoves(stage);
      return stage.nodes().length === 1 && stage.pods(APP).every(({ status }) => status.phase === 'Running');
    });
    const sizes = stage.cluster.azure
      .machines()
      .map(({ size }) => size)
      .join(', ');
    stage.say(`${REPLICAS} pods are Running on 1 node (${sizes}), where there were ${counted(before.length, 'node')}`);
  },
};

/** Returns how many nodes are gone. */
function tellMoves(stage: Stage): number {
  for (const { message } of stage.events().filter(({ reason }) => reason === 'Disrupting'))
    stage.sayOnce(`Joiner decides: ${message}`);
  for (const { metadata, spec } of stage.nodes()) {
    if (spec.taints?.some(({ key }) => key === DISRUPTED_TAINT.key))
      stage.sayOnce(`Node ${metadata.name} is tainted and drains`);
  }
  const removed = stage.events().filter(({ reason }) => reason === 'Removed');
  for (const { involvedObject } of removed)
    stage.sayOnce(`Node ${involvedObject.name} is gone, its machine deleted by name`);
  return removed.length;
}
