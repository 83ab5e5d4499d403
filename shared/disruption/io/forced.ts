import { lastAutoRepairAtMs } from '../../kubernetes/auto-repair.js';
import { MINUTE_MS } from '../../model/time.js';
import type { ClusterAccess } from '../../state/io/context.js';
import { readAuthority } from '../../state/io/gate.js';
import type { Ledger } from '../../state/ledger.js';
import { actionOf, refusal } from '../../state/modes.js';
import { detectForced, type ForcedDisruption, nodePoolOf, type TemplatedSnapshot } from '../forced/detect.js';

/** AKS tries a reboot, a reimage and a redeploy in turn, for up to an hour from its first step. */
const AUTO_REPAIR_STEP_MS = 15 * MINUTE_MS;
const AUTO_REPAIR_MAX_MS = 75 * MINUTE_MS;

/** The departures that are due, that the mode allows, and that AKS's auto-repair is not at work on. */
export async function findForced(
  access: ClusterAccess,
  ledger: Ledger,
  snapshot: TemplatedSnapshot,
): Promise<ForcedDisruption[]> {
  const due = detectForced(ledger, snapshot);
  if (due.every(({ reason }) => !actionOf(reason))) return due;
  const authority = await readAuthority(access);
  const allowed = due.filter(({ node, reason }) => {
    const action = actionOf(reason);
    return !action || !refusal(authority, action, nodePoolOf(node, snapshot.nodePools));
  });
  const waits = await Promise.all(allowed.map((each) => awaitsAutoRepair(access, each, snapshot.nowMs)));
  return allowed.filter((_, index) => !waits[index]);
}

async function awaitsAutoRepair(
  access: ClusterAccess,
  { node, sickness }: ForcedDisruption,
  nowMs: number,
): Promise<boolean> {
  if (!sickness || sickness.isUrgent || node.ready) return false;
  if (nowMs - (node.readyChangedAtMs ?? 0) >= AUTO_REPAIR_MAX_MS) return false;
  return nowMs - (await lastAutoRepairAtMs(access.kubernetes, node.name)) < AUTO_REPAIR_STEP_MS;
}
