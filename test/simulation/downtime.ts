import type { World } from '../../emulator/world.js';
import { WORK_QUEUE } from '../../shared/work.js';
import { MINUTE } from './facts.js';

/** The app cannot know to the second when it went out of action. */
const DOUBT_MS = MINUTE;

export type Outage = 'the app' | 'Storage';

/** Takes the app or its Storage away, and knows for how long the app has been able to act. */
export class Downtime {
  /** Wake-ups that an outage used up. Nothing could have handled them. */
  deadLetters = 0;
  private readonly spans: { fromMs: number; toMs: number }[] = [];

  constructor(private readonly world: World) {}

  async during(outage: Outage, pass: () => Promise<unknown>): Promise<void> {
    const { world } = this;
    const span = { fromMs: world.clock.nowMs(), toMs: Infinity };
    this.spans.push(span);
    const restore = outage === 'Storage' ? world.store.takeDown() : undefined;
    if (!restore) await world.host.stop();
    await pass();
    span.toMs = world.clock.nowMs();
    if (!restore) return world.restartHost();
    restore();
    this.deadLetters = world.broker.deadLetters(WORK_QUEUE).length;
  }

  /** The time since then in which the app could act. Negative for a time to come. */
  ableMsSince(sinceMs: number): number {
    const nowMs = this.world.clock.nowMs();
    const lostMs = this.spans.map(({ fromMs, toMs }) => Math.min(toMs, nowMs) - Math.max(fromMs, sinceMs) - DOUBT_MS);
    return lostMs.reduce((ableMs, ms) => ableMs - Math.max(0, ms), nowMs - sinceMs);
  }
}
