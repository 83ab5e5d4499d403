import { isReady } from '../../emulator/kubernetes/state/objects.js';
import { isPinned } from './checks/currency.js';
import type { Outage } from './downtime.js';
import { isDisrupted, isWork, MINUTE, SECOND } from './facts.js';
import type { Fault } from './faults.js';
import { setMode } from './operator.js';
import type { BusyStage, Stage } from './stage.js';
import { releaseForRolling } from './upgrades.js';

/** What hits a whole cluster at once. Each is costly, so it strikes only in the lives whose turn it is. */
export const OUTAGES: readonly Fault[] = [
  { name: 'hours without the app', strike: (stage) => stopInMidDrain(stage, 'the app') },
  { name: 'hours without Storage', strike: (stage) => stopInMidDrain(stage, 'Storage') },
  {
    name: 'reimages while the app is down',
    strike: (stage) =>
      stop(stage, stage.dice.pick(['the app', 'Storage']), () =>
        stage.dice.chance(0.5) ? reimageCluster(stage) : upgradeEveryPool(stage),
      ),
  },
  { name: 'reimages for a cluster update', strike: reimageCluster },
  { name: 'many Nodes deleted at once', strike: deleteManyNodes },
  {
    name: 'a zone lost for hours',
    strike({ dice, witness, note, lostZones }) {
      const zone = dice.pick(witness.azure.machines())?.zone ?? '1';
      note(`zone ${zone} is lost for hours`);
      lostZones.set(zone, witness.azure.loseZone(zone));
      return undefined;
    },
  },
].map((fault: Fault) => ({ ...fault, once: true, isRare: true }));

/** An outage does most harm to a drain whose deadline is running, so one is begun, of a node that is held if possible. */
async function stopInMidDrain(stage: BusyStage, outage: Outage): Promise<undefined> {
  const { dice, witness, note } = stage;
  const { kubernetes, azure, world } = witness;
  const loaded = () => witness.ownNodes().filter(({ metadata }) => kubernetes.podsOn(metadata.name).some(isWork));
  const ready = loaded().filter(isReady);
  const held = ready.find(({ metadata }) => kubernetes.podsOn(metadata.name).some((pod) => isPinned(witness, pod)));
  const name = (held ?? dice.pick(ready))?.metadata.name;
  if (name && witness.hasRunningVm(name)) {
    const isDeleted = dice.chance(0.5);
    note(isDeleted ? `node ${name} is deleted` : `${name} falls sick: KernelDeadlock`);
    if (isDeleted) kubernetes.delete('Node', name);
    else azure.sicken(name, 'KernelDeadlock');
    const endMs = witness.nowMs() + 15 * MINUTE;
    await world.runUntil(() => isDisrupted(kubernetes.get('Node', name)) || witness.nowMs() >= endMs, 16 * MINUTE);
    await world.run(dice.between(0, 20) * SECOND);
  }
  return stop(stage, outage);
}

async function stop(stage: BusyStage, outage: Outage, meanwhile?: () => void): Promise<undefined> {
  const { dice, witness, note } = stage;
  const minutes = dice.between(60, outage === 'Storage' ? 120 : 240);
  note(`${outage} is down for ${minutes} minutes`);
  await witness.downtime.during(outage, () => {
    meanwhile?.();
    return stage.wait(minutes * MINUTE);
  });
  note(`${outage} is back`);
  return undefined;
}

function reimageCluster({ dice, witness, note }: Stage): undefined {
  const state = dice.pick(['Updating', 'RotatingClusterCertificates'] as const);
  note(`AKS reimages every node under ${state}`);
  witness.azure.reimageCluster(state);
}

function upgradeEveryPool(stage: Stage): void {
  releaseForRolling(stage);
  stage.note('AKS upgrades every pool');
  for (const { name } of stage.witness.azure.pools()) stage.witness.azure.upgradePool(name);
}

/** Half the time in `observe`, where nothing is bought for their pods. */
async function deleteManyNodes(stage: Stage): Promise<() => unknown> {
  const { dice, witness, note } = stage;
  const observes = dice.chance(0.5) && (await setMode(stage, 'observe'));
  const share = dice.pick([0.5, 1]);
  for (const { metadata } of witness.ownNodes().filter((node) => isReady(node) && dice.chance(share))) {
    note(`node ${metadata.name} is deleted`);
    witness.kubernetes.delete('Node', metadata.name);
  }
  return () => observes && setMode(stage, 'active');
}
