import { storageDelays } from '../../../emulator/host/durable/delays.js';
import { timeSpanMs } from '../../../emulator/host/time-span.js';
import hostJson from '../../../host.json' with { type: 'json' };

const POLLING_MS = timeSpanMs(hostJson.extensions.durableTask.storageProvider.maxQueuePollingInterval);
const [quickest, slowest] = [storageDelays(() => 0), storageDelays(() => 0.9999)];

it("makes a client's message wait for the next poll, and no other", () => {
  expect(quickest.polledMs()).toBe(quickest.hopMs());
  expect(slowest.polledMs() - slowest.hopMs()).toBeCloseTo(POLLING_MS, -1);
});

it('never lets an orchestration that does not wait hold a virtual clock still', () => {
  expect(quickest.hopMs()).toBeGreaterThan(0);
});

it.each([
  { dueInMs: -50, leastMs: 0, mostMs: 0 },
  { dueInMs: 1000, leastMs: 0, mostMs: 0 },
  { dueInMs: 1500, leastMs: 1000, mostMs: 1000 + POLLING_MS },
  { dueInMs: 5000, leastMs: 4000, mostMs: 4000 + POLLING_MS },
])('fires a timer of $dueInMs ms after $leastMs to $mostMs ms', ({ dueInMs, leastMs, mostMs }) => {
  expect(quickest.timerMs(dueInMs)).toBe(leastMs);
  expect(slowest.timerMs(dueInMs)).toBeCloseTo(mostMs, -1);
});
