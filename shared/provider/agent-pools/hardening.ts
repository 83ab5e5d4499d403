import type { ManagedCluster } from '../../catalog/types.js';
import type { AgentPool } from '../../model/agent-pool.js';
import type { Hardening } from '../../model/hardening.js';
import type { Labels } from '../../model/labels.js';

/** Stored on a pool when it is created: the time of the last switch before that. Absent if there had been none. */
const TAG = 'joiner-hardening';

export function hardeningTags({ switchedAtMs }: Hardening): Labels {
  return switchedAtMs === undefined ? {} : { [TAG]: String(switchedAtMs) };
}

/** Why one of Joiner's pools must be replaced. Switching back does not help it: it keeps the soft eviction settings. */
export function outdatedByHardening(pool: AgentPool, { hardening }: ManagedCluster): string | undefined {
  if (hardening?.switchedAtMs === undefined) return undefined;
  if (!(Number(pool.tags[TAG] ?? -Infinity) < hardening.switchedAtMs)) return undefined;
  return hardening.enabled
    ? 'Node Hardening was enabled after its agent pool was created'
    : 'Node Hardening was disabled, and its agent pool keeps the soft eviction settings';
}
