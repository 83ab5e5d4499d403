import type { OfferingBackoff } from '../catalog/types.js';
import { NO_ZONE } from '../model/labels.js';
import type { Node } from '../model/node.js';
import { HOUR_MS, MINUTE_MS } from '../model/time.js';
import { downZones, isSilent, zoneOf } from '../scheduling/static/outages.js';
import type { Ledger } from '../state/ledger.js';

/** Once its dead nodes are gone nothing shows that a zone is down, so it is remembered for this long after any sign. */
const MEMORY_MS = 2 * HOUR_MS;
const ZONE_BACKOFF_MS = 15 * MINUTE_MS;

/** The zones that are down. One silent node is no outage, even if it is the only one in its zone. */
export function zoneOutages({ zoneOutages: seen = {} }: Ledger, nodes: readonly Node[], nowMs: number): Set<string> {
  const remembered = Object.entries(seen)
    .filter(([zone, atMs]) => nowMs - atMs < MEMORY_MS && !nodes.some((node) => node.ready && zoneOf(node) === zone))
    .map(([zone]) => zone);
  const down = [...downZones(nodes, nowMs)].filter(
    (zone) => zone !== NO_ZONE && nodes.filter((node) => zoneOf(node) === zone && isSilent(node, nowMs)).length > 1,
  );
  return new Set([...remembered, ...down]);
}

/** Stores the outages before their dead nodes are removed, and forgets those that are over. */
export function rememberOutages(ledger: Ledger, nodes: readonly Node[], nowMs: number): void {
  const hasDeadNodes = (zone: string): boolean => nodes.some((node) => zoneOf(node) === zone && isSilent(node, nowMs));
  const zones = [...zoneOutages(ledger, nodes, nowMs)].map((zone): [string, number] => [
    zone,
    hasDeadNodes(zone) ? nowMs : (ledger.zoneOutages?.[zone] ?? nowMs),
  ]);
  ledger.zoneOutages = zones.length > 0 ? Object.fromEntries(zones) : undefined;
}

/** A launch that fails in a zone that is down backs the whole zone off, since no other size would fare better. */
export function zoneBackoffs({ setbacks }: Ledger, outages: ReadonlySet<string>, nowMs: number): OfferingBackoff[] {
  return [...outages].flatMap((zone): OfferingBackoff[] => {
    const failures = setbacks.filter((each) => each.kind === 'NoCapacity' && each.zone === zone);
    const untilMs = Math.max(0, ...failures.map(({ atMs }) => atMs)) + ZONE_BACKOFF_MS;
    return untilMs > nowMs ? [{ zone, untilMs, cause: `zone ${zone} is down, and a launch there has failed` }] : [];
  });
}
