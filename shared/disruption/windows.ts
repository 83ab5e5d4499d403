import { CronExpressionParser } from 'cron-parser';
import { memo } from '../model/collections.js';
import type { MaintenanceWindow, NodePool } from '../model/node-pool.js';
import { MINUTE_MS } from '../model/time.js';

type Windowed = Pick<NodePool, 'maintenanceWindows'>;

const offsetFormats = new Map<string, Intl.DateTimeFormat>();

/** A window follows the wall clock of its zone, so it is an hour shorter or longer on the night that the clocks change. */
export function isWindowOpen({ maintenanceWindows: windows = [] }: Windowed, nowMs: number): boolean {
  return windows.length === 0 || windows.some((window) => startOf(window, nowMs) <= nowMs);
}

/** The first moment from `nowMs` on at which a window is open. Nothing for a NodePool without one. */
export function nextWindowMs({ maintenanceWindows: windows = [] }: Windowed, nowMs: number): number | undefined {
  return windows.length === 0 ? undefined : Math.min(...windows.map((window) => firstOpenMs(window, nowMs)));
}

function firstOpenMs(window: MaintenanceWindow, fromMs: number): number {
  const startMs = startOf(window, fromMs);
  if (startMs <= fromMs) return fromMs;
  const changeMs = clockChangeMs(window.timeZone, fromMs, startMs);
  return changeMs === undefined ? startMs : firstOpenMs(window, changeMs);
}

/** The start of the first window that is not over, were the zone to keep its present offset. */
function startOf(window: MaintenanceWindow, nowMs: number): number {
  const offsetMs = offsetMsAt(window.timeZone, nowMs);
  return utcStartOf(window, nowMs + offsetMs) - offsetMs;
}

/** The start of the first window that is not over, with its schedule read in UTC. */
export function utcStartOf({ schedule, durationMs }: Omit<MaintenanceWindow, 'timeZone'>, nowMs: number): number {
  const hits = CronExpressionParser.parse(schedule, { currentDate: nowMs - durationMs, tz: 'UTC' });
  return hits.next().getTime();
}

/** Windows repeat weekly, and no zone changes its clocks twice in a week. */
function clockChangeMs(timeZone: string, fromMs: number, toMs: number): number | undefined {
  const offsetMs = offsetMsAt(timeZone, fromMs);
  if (offsetMsAt(timeZone, toMs) === offsetMs) return undefined;
  let [beforeMs, afterMs] = [fromMs, toMs];
  while (afterMs - beforeMs > 1) {
    const middleMs = Math.floor((beforeMs + afterMs) / 2);
    if (offsetMsAt(timeZone, middleMs) === offsetMs) beforeMs = middleMs;
    else afterMs = middleMs;
  }
  return afterMs;
}

function offsetMsAt(timeZone: string, atMs: number): number {
  const format = memo(
    offsetFormats,
    timeZone,
    () => new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }),
  );
  const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(atMs)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
}
