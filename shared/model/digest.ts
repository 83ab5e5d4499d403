import { createHash } from 'node:crypto';

/** Twelve base-36 characters that depend on the value alone, not on the order of its keys. Stored in pool tags. */
export function digest(value: unknown): string {
  const canonical = JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
  const hash = createHash('sha256').update(canonical).digest().readBigUInt64BE();
  return hash.toString(36).padStart(12, '0').slice(-12);
}
