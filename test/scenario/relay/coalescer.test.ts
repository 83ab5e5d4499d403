import { type Clock, install } from '@sinonjs/fake-timers';
import fc from 'fast-check';
import { Coalescer } from '../../../relay/coalescer.js';
import { TIMING } from '../../../relay/timing.js';

let clock: Clock;
beforeEach(() => {
  clock = install({ toFake: ['setTimeout', 'clearTimeout', 'Date', 'performance'] });
});
afterEach(() => clock.uninstall());

async function sendsFor(pausesMs: number[]) {
  const startMs = Date.now();
  const sends: { atMs: number; offeredAtMs: number }[] = [];
  const send = async (offeredAtMs: number) => void sends.push({ atMs: Date.now() - startMs, offeredAtMs });
  const coalescer = new Coalescer(send, TIMING);
  for (const pauseMs of pausesMs) {
    await clock.tickAsync(pauseMs);
    coalescer.offer(Date.now() - startMs);
  }
  await clock.runAllAsync();
  return sends;
}

it('slows down through a long burst, tells of its end, and is prompt again after a lull', async () => {
  const sends = await sendsFor([0, ...Array(40).fill(700), 9000]);
  expect(sends.map(({ atMs }) => atMs / 1000)).toEqual([0, 1, 3, 7, 15, 25, 29, 37]);
});

it('passes on a trickle at once while the allowance lasts, and then every five seconds', async () => {
  const sends = await sendsFor([0, ...Array(99).fill(3000)]);
  const prompt = sends.findIndex(({ atMs, offeredAtMs }) => atMs > offeredAtMs);
  expect(prompt).toBe(48);
  const gapsMs = sends.slice(prompt + 1).map(({ atMs }, index) => atMs - sends[prompt + index].atMs);
  expect(new Set(gapsMs)).toEqual(new Set([5000]));
});

it('follows every offer with a send within the longest gap, and never sends twice in a second', async () => {
  const property = fc.asyncProperty(fc.array(fc.nat(7000), { maxLength: 25 }), async (pausesMs) => {
    const sends = await sendsFor(pausesMs);
    let offerMs = 0;
    for (const pauseMs of pausesMs) {
      offerMs += pauseMs;
      expect(sends.find(({ offeredAtMs }) => offeredAtMs >= offerMs)!.atMs - offerMs).toBeLessThanOrEqual(10_000);
    }
    const gapsMs = sends.slice(1).map(({ atMs }, index) => atMs - sends[index].atMs);
    expect(Math.min(...gapsMs)).toBeGreaterThanOrEqual(1000);
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});
