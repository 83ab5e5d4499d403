import { clearSupersededModeOverride, controlSchema, holdSince } from '../../../shared/state/control.js';
import { refusal } from '../../../shared/state/modes.js';
import { policyOf } from '../../../shared/state/reasons.js';

const REQUESTED_AT_MS = 1000;

it.each([
  { value: 'provision-only', over: 'active', setAtMs: 2000, isHeld: true },
  { value: 'observe', over: 'active', setAtMs: 2000, isHeld: true },
  { value: 'active', over: 'active', setAtMs: 2000, isHeld: false },
  { value: 'provision-only', over: 'active', setAtMs: 500, isHeld: false },
  { value: 'provision-only', over: 'observe', setAtMs: 2000, isHeld: false },
])('$value, set over $over at $setAtMs, holds a migration: $isHeld', ({ isHeld, ...mode }) => {
  const migrationHold = holdSince(controlSchema.parse({ formatVersion: 1, mode }), 'active', REQUESTED_AT_MS);
  const authority = {
    mode: 'observe',
    otherProvisioners: ['managed node auto-provisioning is on'],
    migrationHold,
  } as const;

  expect(refusal(authority, policyOf({ reason: 'Migrated' }).gate) !== undefined).toBe(isHeld);
});

it('keeps holding when the narrower mode is then written into the settings, until those say active', () => {
  const control = controlSchema.parse({ formatVersion: 1, mode: { value: 'observe', over: 'active', setAtMs: 2000 } });
  const holdsUnder = (configured: 'observe' | 'active') => {
    const atOnce = holdSince(control, configured, REQUESTED_AT_MS);
    clearSupersededModeOverride(control, configured);
    return [atOnce, holdSince(control, configured, REQUESTED_AT_MS)].map(Boolean);
  };

  expect(holdsUnder('observe')).toEqual([true, true]);
  expect(holdSince(control, 'observe', 3000)).toBeUndefined();
  expect(holdsUnder('active')).toEqual([false, false]);
  expect(holdsUnder('observe')).toEqual([false, false]);
});
