import { nodePoolRollingEvent } from '../../emulator/azure/events.js';
import type { ImageFault } from '../../emulator/azure/images.js';
import { outdatedNodes } from './checks/currency.js';
import type { Fault } from './faults.js';
import { ask } from './operator.js';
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

/** An upgrade that an operator has cancelled stays so until they ask again. */
export async function resumeCancelledUpgrade(stage: Stage): Promise<void> {
  const { witness } = stage;
  const upgrades = witness.orders.runs.filter(({ type }) => type === 'upgrade');
  const last = upgrades.findLast(({ ended, requestedBy }) => ended?.status === 'cancelled' || requestedBy !== 'Joiner');
  const isHalted = upgrades.every(({ ended }) => ended) && last?.ended?.status === 'cancelled';
  if (isHalted && outdatedNodes(witness).length > 0) await ask(stage, { type: 'upgrade' });
}
