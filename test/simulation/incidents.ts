import { availabilityEvent, maintenanceEvent, preemptedEvent } from '../../emulator/azure/events.js';
import type { Machine } from '../../emulator/azure/pool.js';
import { MINUTE, SECOND } from './facts.js';
import type { Fault } from './faults.js';
import type { Stage } from './stage.js';
import type { Witness } from './witness.js';

const EPIDEMIC_MS = 18 * MINUTE;

/** How the app hears of an eviction that is `noticeMs` away. Answers with a function that calls it off. */
type Channel = (witness: Witness, machine: Machine, noticeMs: number) => () => void;

const byConditions: Channel = ({ azure }, { name }, noticeMs) => azure.evict(name, { noticeMs });

export const byRelay: Channel = (witness, machine, noticeMs) => {
  const data = { node: machine.name, notBefore: new Date(witness.nowMs() + noticeMs).toISOString() };
  void witness.world.publish({ eventType: 'Joiner.Spot.EvictionNoticed', data });
  return byConditions(witness, machine, noticeMs);
};

const byAzure: Channel = (witness, machine, noticeMs) => {
  const { world, azure } = witness;
  const nowMs = witness.nowMs();
  void world.publish(maintenanceEvent(machine, 'Preempt', nowMs + noticeMs, { nowMs }));
  return world.clock.after(noticeMs, () => {
    if (!witness.hasRunningVm(machine.name)) return;
    azure.evict(machine.name, { noticeMs: 0 });
    void world.publish(preemptedEvent(machine, witness.nowMs()));
  });
};

/** What Azure does to running VMs. */
export const INCIDENTS: readonly Fault[] = [
  { name: 'evictions told by the relay', strike: evictions(byRelay) },
  { name: "evictions told by Azure's events", strike: evictions(byAzure) },
  { name: 'evictions told by conditions alone', strike: evictions(byConditions) },
  { name: 'false alarms', strike: evictions(byRelay, { calledOff: true }) },
  {
    name: 'evictions with no notice',
    strike({ witness, dice, note }) {
      for (const { name } of someSpotVms({ witness, dice })) {
        note(`${name} is evicted`);
        witness.azure.evict(name, { noticeMs: 0 });
      }
      return undefined;
    },
  },
  { name: 'no spot capacity', strike: ({ witness }) => witness.world.azure.limitCapacity({ capacityType: 'spot' }) },
  { name: 'scheduled maintenance', strike: maintenance },
  { name: 'nodes sick for a while', strike: (stage) => sicken(stage) },
  { name: 'nodes sick for good', strike: (stage) => void sicken(stage) },
  { name: 'epidemics', once: true, strike: epidemic },
  {
    name: 'zone outages',
    strike({ dice, witness, note }) {
      const zone = dice.pick(['1', '2', '3']);
      note(`zone ${zone} is lost`);
      return witness.azure.loseZone(zone);
    },
  },
];

export function giveNotice(witness: Witness, machine: Machine, noticeMs: number, channel: Channel): () => void {
  witness.noteWarning(machine.name, { type: 'Preempt', deadlineMs: witness.nowMs() + noticeMs });
  return channel(witness, machine, noticeMs);
}

function evictions(channel: Channel, { calledOff = false } = {}): Fault['strike'] {
  return ({ dice, witness, note }) => {
    for (const machine of someSpotVms({ witness, dice })) {
      const noticeMs = dice.pick([8, 30, 30, 90]) * SECOND;
      note(`${machine.name} gets a ${calledOff ? 'false ' : ''}notice of ${noticeMs / SECOND} s`);
      const callOff = giveNotice(witness, machine, noticeMs, channel);
      if (calledOff) witness.world.clock.after(noticeMs - SECOND, callOff);
    }
    return undefined;
  };
}

function maintenance({ dice, witness, note }: Stage): undefined {
  const machine = dice.pick(runningVms(witness));
  if (!machine) return;
  const type = dice.pick(['Freeze', 'Reboot', 'Redeploy', 'Terminate'] as const);
  const nowMs = witness.nowMs();
  const deadlineMs = nowMs + dice.between(5, 15) * MINUTE;
  note(`${machine.name} is to ${type} in ${(deadlineMs - nowMs) / MINUTE} minutes`);
  if (type === 'Redeploy' || type === 'Terminate') witness.noteWarning(machine.name, { type, deadlineMs });
  witness.azure.scheduleEvent(machine.name, type, deadlineMs - nowMs);
  if (dice.chance(0.5)) void witness.world.publish(maintenanceEvent(machine, type, deadlineMs, { nowMs }));
}

function sicken({ dice, witness, note }: Stage): (() => void) | undefined {
  const machine = dice.pick(runningVms(witness));
  if (!machine) return undefined;
  const condition = dice.pick(['Ready', 'KernelDeadlock']);
  note(`${machine.name} falls sick: ${condition}`);
  if (dice.chance(0.5)) void witness.world.publish(availabilityEvent(machine, 'Unavailable', witness.nowMs()));
  return witness.azure.sicken(machine.name, condition);
}

/** A zone outage seldom lasts until a repair is due. This outlasts the wait and a turn of housekeeping. */
function epidemic({ dice, witness, note }: Stage): undefined {
  for (const { name } of runningVms(witness).filter(() => dice.chance(0.8))) {
    note(`${name} falls sick in an epidemic`);
    witness.world.clock.after(EPIDEMIC_MS, witness.azure.sicken(name, 'KernelDeadlock'));
  }
}

function runningVms(witness: Witness): Machine[] {
  return witness.azure
    .machines()
    .filter(({ pool, state }) => state === 'running' && !witness.ownership.isForeignPool(pool));
}

function someSpotVms({ witness, dice }: Pick<Stage, 'witness' | 'dice'>): Machine[] {
  const share = dice.pick([0.3, 0.6, 1]);
  return runningVms(witness).filter(({ capacityType }) => capacityType === 'spot' && dice.chance(share));
}
