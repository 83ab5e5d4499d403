import { z } from 'zod';

// Azure says whether a cluster is hardened, but not since when. Stored: add fields with a default.
export const hardeningSchema = z.object({
  formatVersion: z.literal(1),
  /** As Azure last showed it. */
  enabled: z.boolean().optional(),
  /** When Joiner last saw it change. */
  switchedAtMs: z.number().optional(),
});

export type Hardening = z.output<typeof hardeningSchema>;

/** Records a change of hardening. The first value seen is not one, so that installing or upgrading Joiner replaces nothing. */
export function noteHardening(record: Hardening, enabled: boolean, askedAtMs: number, nowMs: number): Hardening {
  // A slow answer may be older than the one that showed the switch.
  if (record.enabled === enabled || askedAtMs <= (record.switchedAtMs ?? -Infinity)) return record;
  return Object.assign(record, { enabled, switchedAtMs: record.enabled === undefined ? undefined : nowMs });
}

export const HARDENING_FEATURE = 'CustomNodeConfigPreview';

/** The part of a kubelet's `configz` that hardening changes. */
export interface KubeletConfig {
  readonly systemReserved: Readonly<Record<string, string>>;
  readonly evictionSoft: Readonly<Record<string, string>>;
  readonly enforceNodeAllocatable: readonly string[];
}
