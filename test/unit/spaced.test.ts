import { VirtualClock } from '../../emulator/clock.js';
import { spaced } from '../../shared/cached.js';

it('answers a lone caller at once, and those who come during the gap with one later load', async () => {
  const clock = new VirtualClock(0);
  const loadedAtMs: number[] = [];
  const read = spaced(
    clock,
    async () => loadedAtMs.push(clock.nowMs()),
    () => 5000,
  );
  expect(await read()).toBe(1);
  const early = read();
  await clock.advance(3000);
  const late = read();
  await clock.advance(10_000);
  expect([await early, await late, await read()]).toEqual([2, 2, 3]);
  expect(loadedAtMs).toEqual([0, 5000, 13_000]);
});
