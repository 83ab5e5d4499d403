import { isReady } from '../../emulator/kubernetes/state/objects.js';
import { rollBack } from './changes.js';
import { watchBills } from './checks/bills.js';
import { findLeftovers } from './checks/leftovers.js';
import { MINUTE, SECOND } from './facts.js';
import { openRuns, setMode, steer } from './operator.js';
import {
  deleteRelapsedNodes,
  emptyBrokenNodes,
  liftLimits,
  PATIENCE_MINUTES,
  releaseBrokenNodes,
  releaseHeldNodes,
  resumeFailedUpgrades,
} from './owners.js';
import { applyAtRest, returnToJoiner } from './return.js';
import type { Stage } from './stage.js';
import { mendImage, resumeCancelledUpgrade } from './upgrades.js';

/** Room for an offering's backoff of an hour, then a launch, a consolidation and the collection of an empty pool. */
const SETTLING_MINUTES_MAX = 240;
/** For a cluster that is on NAP or on fixed pools, to be Joiner's again. */
const RETURN_MINUTES_MAX = 120;
/** For which a NodePool whose launches keep failing supplies no replacement. */
const BACKOFF_MINUTES = 360;
/** For which, with its old role, the app cannot tell a scale-down from evicted pods that are not made again. */
const OLD_ROLE_MINUTES = 360;
/** A lost zone comes back once the app has no node left in it, or after so long. */
const ZONE_LOSS_MINUTES_MAX = 120;
/** For which a release that crashes is left in place. */
const BROKEN_RELEASE_MINUTES = 10;
const CLEAN_MINUTES = 6;
/** How often an operator looks for pools that only an operator repairs. */
const ROUNDS_MINUTES = 20;
/** The second of each minute by which the timers' work has ended, if they found nothing to do. */
const QUIET_SECOND = 55;

/** Runs until the cluster has been clean for some minutes on end, or else fails what was last wrong. */
export async function settle(stage: Stage, fail: (message: string, check: string) => void): Promise<void> {
  const { witness } = stage;
  stage.note('changes, faults and expiry stop');
  const backoffMs = witness.nowMs();
  applyAtRest(stage);
  mendImage(stage);
  const countBills = watchBills(witness, (message) => fail(message, 'bills'));
  let mayBeInactive = witness.orders.wasModeSet();
  let lastWrong: string[] = [];
  const hadLostZone = stage.lostZones.size > 0;
  for (let minute = 0, clean = 0; clean < CLEAN_MINUTES && !stage.isOver(); minute++) {
    if (minute >= minutesMax(stage) + (hadLostZone ? ZONE_LOSS_MINUTES_MAX : 0)) {
      for (const leftover of lastWrong) fail(`never settled: ${leftover}`, 'a clean cluster');
      return;
    }
    if (mayBeInactive) mayBeInactive = !(await setMode(stage, 'active'));
    for (const run of openRuns(stage)) if (run.intent === 'pause') await steer(stage, run, 'resume');
    if (minute === BROKEN_RELEASE_MINUTES) rollBack(stage);
    restoreZones(stage, minute);
    const isAway = await returnToJoiner(stage, backoffMs);
    if (minute >= PATIENCE_MINUTES)
      for (const act of [releaseHeldNodes, releaseBrokenNodes, emptyBrokenNodes, liftLimits, deleteRelapsedNodes])
        act(stage);
    if (minute % ROUNDS_MINUTES === ROUNDS_MINUTES - 1) resumeFailedUpgrades(stage);
    if (!isAway) await resumeCancelledUpgrade(stage);
    await witness.world.run(MINUTE - ((witness.nowMs() - QUIET_SECOND * SECOND) % MINUTE));
    countBills(!isAway && !witness.isAksRolling());
    const leftovers = findLeftovers(witness);
    clean = leftovers.length === 0 && stage.lostZones.size === 0 ? clean + 1 : 0;
    if (clean === 0) lastWrong = leftovers;
  }
}

function minutesMax({ requests, witness }: Stage): number {
  const returnMinutes = requests.some((each) => each.leavesJoiner) ? RETURN_MINUTES_MAX : 0;
  const backoffMinutes = witness.vmsThatNeverJoined().length > 1 ? BACKOFF_MINUTES : 0;
  return SETTLING_MINUTES_MAX + returnMinutes + Math.max(backoffMinutes, witness.hasOldRole ? OLD_ROLE_MINUTES : 0);
}

function restoreZones({ witness, lostZones, note }: Stage, minute: number): void {
  if (minute < ZONE_LOSS_MINUTES_MAX && (minute === 0 || !witness.ownNodes().every(isReady))) return;
  for (const [zone, restore] of lostZones) {
    note(`zone ${zone} is back`);
    restore();
  }
  lostZones.clear();
}
