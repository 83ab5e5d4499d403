import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.js';
import { chance } from '../chance.js';
import type { Row } from '../data.js';
import type { Service } from '../workloads.js';

export const DAY_MS = 24 * HOUR_MS;

const STEP_MS = 15 * MINUTE_MS;
const LOWEST_AT_MS = 3 * HOUR_MS;
/** A service's day is shifted by up to this much, either way. */
const SHIFT_MAX_MS = 2 * HOUR_MS;
const NIGHT_SHARE = 0.3;
/** Of the rise from night to noon. */
const WEEKEND_SHARE = 0.6;
const NOISE = 0.05;

/** From `atMs` on, the Deployment of this name has these pods. */
export interface Change extends Service {
  readonly atMs: number;
  readonly name: string;
}

/** What a cluster is asked to run, from an empty start at 0. */
export interface Load {
  /** In order of time. */
  readonly changes: readonly Change[];
  readonly durationMs: number;
}

/** Each service follows a wave that reaches its `replicas` on a weekday afternoon. The first day is a Monday. */
export function dailyCycle(services: readonly Service[], durationMs: number, seed: number): Load {
  const changes = services.flatMap(({ cpuMilli, memoryMiB, replicas: peak }, index) => {
    const random = chance(seed * services.length + index);
    const eitherWay = (most: number) => most * (2 * random() - 1);
    const shiftMs = eitherWay(SHIFT_MAX_MS);
    const steps = Array.from({ length: Math.ceil(durationMs / STEP_MS) }, (_, step): Change => {
      const atMs = step * STEP_MS;
      const replicas = Math.max(1, Math.round(peak * levelAt(atMs + shiftMs) * (1 + eitherWay(NOISE))));
      return { atMs, name: `service-${index}`, cpuMilli, memoryMiB, replicas };
    });
    return steps.filter(({ replicas }, step) => replicas !== steps[step - 1]?.replicas);
  });
  return { changes: inOrder(changes), durationMs };
}

/** The end of a trace, each pod a Deployment of its own. Pods that are running by then arrive at the start. */
export function traceEnd(
  rows: readonly Row[],
  durationMs: number,
  { share, seed }: { share: number; seed: number },
): Load {
  const random = chance(seed);
  const endSeconds = Math.max(...rows.map((row) => row.deletedSeconds ?? row.createdSeconds ?? 0));
  const timeMs = (seconds: number) => Math.max(0, durationMs + (seconds - endSeconds) * SECOND_MS);
  const changes = rows
    .filter(() => random() < share)
    .flatMap(({ cpuMilli, memoryMiB, createdSeconds = -Infinity, deletedSeconds = Infinity }, index): Change[] => {
      const pod = { name: `pod-${index}`, cpuMilli, memoryMiB };
      const arrival = { ...pod, atMs: timeMs(createdSeconds), replicas: 1 };
      const disruption = { ...pod, atMs: timeMs(deletedSeconds), replicas: 0 };
      return arrival.atMs < disruption.atMs ? [arrival, disruption] : [];
    });
  return { changes: inOrder(changes.filter(({ atMs }) => atMs < durationMs)), durationMs };
}

function levelAt(atMs: number): number {
  const days = (atMs - LOWEST_AT_MS) / DAY_MS;
  const rise = (1 - Math.cos(2 * Math.PI * days)) / 2;
  return NIGHT_SHARE + (1 - NIGHT_SHARE) * rise * (days % 7 >= 5 ? WEEKEND_SHARE : 1);
}

const inOrder = (changes: readonly Change[]) => changes.toSorted((a, b) => a.atMs - b.atMs);
