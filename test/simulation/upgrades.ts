import { nodePoolRollingEvent } from '../../emulator/azure/events.js';
import type { ImageFault } from '../../emulator/azure/images.js';
import { isReady } from '../../emulator/kubernetes/state/objects.js';
import { outdatedNodes } from './checks/currency.js';
import { isWork } from './facts.js';
import type { Fault } from './faults.js';
import { ask } from './operator.js';
import type { Order } from './orders.js';
import type { Stage } from './stage.js';
import type { Witness } from './witness.js';

const IMAGE_FAULTS: ImageFault[] = ['neverJoins', 'turnsNotReady', 'crashesPods'];

/** Lives in which AKS rolls pools. They get no more bad images, which AKS would spread with no canary. */
const rolledByAks = new WeakSet<Witness>();

/** What puts nodes out of date, and what AKS does about it unasked. */
export const UPGRADES: readonly Fault[] = [
  { name: 'image releases', strike: (stage) => void release(stage) },
  {
    name: 'bad images',
    strike(stage) {
      const isUnguarded = rolledByAks.has(stage.witness) || stage.requests.some(({ leavesJoiner }) => leavesJoiner);
      if (!isUnguarded && !stage.witness.newestRelease().fault) release(stage, stage.dice.pick(IMAGE_FAULTS));
      return undefined;
    },
  },
  { name: 'control plane upgrades', strike: (stage) => void upgradeControlPlane(stage, false) },
  {
    name: "AKS's own upgrades",
    strike(stage) {
      const { dice, witness, note } = stage;
      releaseForRolling(stage);
      if (dice.chance(0.25)) return void upgradeControlPlane(stage, true);
      const { name } = dice.pick(witness.azure.pools());
      note(`AKS upgrades pool ${name}`);
      witness.azure.upgradePool(name);
      void witness.world.publish(nodePoolRollingEvent(witness.azure.profile, name, 'Started', witness.nowMs()));
      return undefined;
    },
  },
];

export function releaseForRolling(stage: Stage): void {
  if (!rolledByAks.has(stage.witness)) release(stage);
  rolledByAks.add(stage.witness);
}

function release({ witness, note }: Stage, fault?: ImageFault): void {
  const name = witness.newestRelease().name.replace(/\d+$/, (serial) => String(Number(serial) + 1));
  note(`image ${name} is released${fault ? `: ${fault}` : ''}`);
  witness.world.azure.releaseImage(name, { fault });
  void witness.world.publish({ eventType: 'Joiner.NodeImage.Released' });
}

function upgradeControlPlane({ dice, witness, note }: Stage, pools: boolean): void {
  const [, minor, patch] = witness.azure.profile.kubernetesVersion.split('.').map(Number);
  const version = minor === 33 && dice.chance(0.5) ? '1.34.1' : `1.${minor}.${patch! + 1}`;
  note(`the control plane goes to ${version}${pools ? ', and every pool with it' : ''}`);
  witness.azure.upgradeControlPlane(version, { pools });
}

/** In the end Azure mends a bad image. */
export function mendImage(stage: Stage): void {
  if (stage.witness.newestRelease().fault) release(stage);
}

/** After a failed or cancelled upgrade an operator deletes the pods that a bad image broke, and asks for another. */
export async function retryFailedUpgrade(stage: Stage): Promise<void> {
  const { witness } = stage;
  const upgrades = witness.orders.runs.filter(({ type }) => type === 'upgrade');
  // An upgrade for another cause may succeed while the failed one's image stays rejected.
  const last = upgrades.findLast(
    ({ ended, options }) => ended?.status !== 'succeeded' || (options as Order).retryRejected,
  );
  const hasFailed = upgrades.every(({ ended }) => ended) && last && last.ended?.status !== 'succeeded';
  const outdated = hasFailed ? outdatedNodes(witness) : [];
  if (outdated.length === 0) return;
  if (last?.ended?.status !== 'cancelled') stage.rescue('a failed upgrade is asked for again', 'the upgrade failed');
  const broken = outdated.filter(({ node }) => witness.buildOf(node)?.release.fault);
  const pods = broken.flatMap(({ node }) => witness.kubernetes.podsOn(node.metadata.name));
  for (const pod of pods.filter((each) => isWork(each) && !isReady(each))) {
    stage.rescue('a pod that a bad image broke is deleted', `pod ${pod.metadata.name} is deleted by its owner`);
    witness.kubernetes.delete('Pod', pod.metadata.name);
  }
  await ask(stage, { type: 'upgrade', retryRejected: true });
}
