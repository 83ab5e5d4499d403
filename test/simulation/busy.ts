import { CHANGES } from './changes.js';
import { MINUTE, SCALE_REQUESTED, SECOND } from './facts.js';
import type { Fault } from './faults.js';
import { meddle } from './operator.js';
import type { BusyStage, Stage } from './stage.js';

const WEIGHTED_CHANGES = CHANGES.flatMap((change) => Array<typeof change>(change.weight).fill(change));

/** The part of a life in which faults strike, users make changes and operators ask for workflows. */
export class BusyPeriod {
  private readonly stage: BusyStage;
  private endMs: number;
  private readonly faults: Set<Fault>;
  private readonly striking = new Set<Fault>();
  private readonly dueFaults;
  private readonly dueChanges;
  private readonly requestsAtMs;
  private readonly agenda = new Set<{ atMs: number; action: () => unknown }>();

  constructor(stage: Stage) {
    const { dice, witness, busyMs, due } = stage;
    const nowMs = witness.nowMs();
    this.stage = {
      ...stage,
      later: (delayMs, action) => this.agenda.add({ atMs: witness.nowMs() + delayMs, action }),
      wait: (durationMs) => this.wait(durationMs),
    };
    this.endMs = nowMs + busyMs;
    this.faults = new Set(stage.faults);
    this.dueFaults = new Set(due.faults);
    this.dueChanges = [...due.changes];
    this.requestsAtMs = new Map(stage.requests.map((each) => [each, nowMs + dice.between(2 * MINUTE, busyMs / 2)]));
  }

  async run(): Promise<void> {
    const { dice, witness, busyMs } = this.stage;
    while (witness.nowMs() < this.endMs || this.dueFaults.size + this.dueChanges.length > 0) {
      if (this.stage.isOver()) return;
      await witness.world.run(dice.between(5 * SECOND, MINUTE));
      await this.catchUp(witness.nowMs());
      const isLate = this.endMs - witness.nowMs() < busyMs / 3;
      await this.strike(isLate);
      await this.change(isLate);
      await this.request();
      await meddle(this.stage);
    }
    await this.catchUp(Infinity);
  }

  private async wait(durationMs: number): Promise<void> {
    this.endMs += durationMs;
    await this.stage.witness.world.run(durationMs);
  }

  private async catchUp(byMs: number): Promise<void> {
    for (const entry of this.agenda) if (entry.atMs <= byMs && this.agenda.delete(entry)) await entry.action();
  }

  private async strike(isLate: boolean): Promise<void> {
    const { dice, busyMs, count, later } = this.stage;
    for (const fault of this.faults) {
      if (this.striking.has(fault) || !(dice.chance(0.06) || (isLate && this.dueFaults.has(fault)))) continue;
      this.dueFaults.delete(fault);
      this.striking.add(fault);
      if (fault.once) this.faults.delete(fault);
      const minutes = dice.between(2, Math.min(15, Math.floor(busyMs / MINUTE / 2)));
      count(`fault: ${fault.name}`, `fault for ${minutes} minutes: ${fault.name}`);
      const lift = await fault.strike(this.stage);
      later(minutes * MINUTE, () => this.striking.delete(fault) && lift?.());
    }
  }

  private async change(isLate: boolean): Promise<void> {
    const { dice, witness, count } = this.stage;
    const change = dice.chance(0.25) ? dice.pick(WEIGHTED_CHANGES) : isLate && this.dueChanges.pop();
    if (!change) return;
    count(`change: ${change.name}`);
    await change.make(this.stage);
    await witness.world.publish(SCALE_REQUESTED);
  }

  private async request(): Promise<void> {
    const { witness, count } = this.stage;
    for (const [request, atMs] of this.requestsAtMs) {
      if (witness.nowMs() < atMs) continue;
      if (await request.make(this.stage)) {
        count(`operator: ${request.name}`);
        this.requestsAtMs.delete(request);
      } else this.requestsAtMs.set(request, witness.nowMs() + MINUTE);
    }
  }
}
