import type { Offering, OfferingBackoff } from '../../catalog/types.js';
import { groupBy } from '../../model/collections.js';
import { LABEL, type Labels, NO_ZONE } from '../../model/labels.js';
import { hasNeverBeenReady, type Node } from '../../model/node.js';
import { MINUTE_MS } from '../../model/time.js';

/** Longer than a reboot. */
const SILENCE_MS = 5 * MINUTE_MS;
/** Each failed launch costs minutes and an agent pool, and a wide NodePool has dozens of families left to try. */
const ZONE_FAILURES_MAX = 3;

export function zoneOf({ labels }: { readonly labels: Labels }): string {
  return labels[LABEL.zone] ?? NO_ZONE;
}

export function isSilent(node: Node, nowMs: number): boolean {
  return !node.ready && !hasNeverBeenReady(node) && nowMs - (node.readyChangedAtMs ?? nowMs) >= SILENCE_MS;
}

/** Zones in which most nodes are silent. When that is so of every zone, the fault is not a zone's. */
export function downZones(nodes: readonly Node[], nowMs: number): Set<string> {
  const zones = groupBy(
    nodes.filter((node) => !hasNeverBeenReady(node)),
    zoneOf,
  );
  const down = [...zones].filter(([, own]) => 2 * own.filter((node) => isSilent(node, nowMs)).length > own.length);
  return new Set(down.length < zones.size ? down.map(([zone]) => zone) : []);
}

/** Whether so many kinds of launch have lately failed in this zone that yet another size is unlikely to do better. */
export function keepsFailing({ zone, capacityType }: Offering, backoffs: readonly OfferingBackoff[]): boolean {
  const failures = backoffs.filter(
    (backoff) => backoff.zone === zone && (backoff.capacityType ?? capacityType) === capacityType,
  );
  return new Set(failures.map(({ size, quotaFamily }) => size ?? quotaFamily)).size >= ZONE_FAILURES_MAX;
}
