import hostJson from '../../../host.json' with { type: 'json' };
import { SECOND_MS } from '../../../shared/model/time.js';
import { timeSpanMs } from '../time-span.js';

/** How long messages spend in the task hub's queues. */
export interface Delays {
  /** A message that the Durable worker sends itself, and so looks for at once. */
  hopMs(): number;
  /** A client's message. The client runs on another instance, so the worker finds it only by polling. */
  polledMs(): number;
  /** From the setting of a timer that is due in `dueInMs`, to its firing. */
  timerMs(dueInMs: number): number;
}

/** As `npm run bench:durable` measures a hop. */
const HOP_MS = { least: 20, most: 80 };
const POLLING_MS = timeSpanMs(hostJson.extensions.durableTask.storageProvider.maxQueuePollingInterval);

/** The delays of the real engine on Azure Storage queues. */
export function storageDelays(random: () => number): Delays {
  const hopMs = (): number => HOP_MS.least + Math.floor(random() * (HOP_MS.most - HOP_MS.least));
  const nextPollMs = (): number => Math.floor(random() * POLLING_MS);
  return {
    hopMs,
    polledMs: () => nextPollMs() + hopMs(),
    timerMs(dueInMs) {
      // A timer is a message that is hidden for whole seconds, rounded down from what is left after the episode.
      // So it can fire up to a second early, and one of a second or less does not wait at all.
      const hiddenMs = Math.floor((dueInMs - 1) / SECOND_MS) * SECOND_MS;
      return hiddenMs > 0 ? hiddenMs + nextPollMs() : 0;
    },
  };
}
