import type { Task } from 'durable-functions';
import type { ACTIVITIES, ORCHESTRATORS } from './registry.js';
import type { Call, Durable, Progress, Steps } from './step.js';
import { callActivity, type Poll } from './steps/poll/orchestrator.js';

export type { Steps };

type Activities = typeof ACTIVITIES;
type InputOf<Name extends keyof Activities> = Omit<Parameters<Activities[Name]>[1], keyof Call>;
type ResultOf<Name extends keyof Activities> =
  Awaited<ReturnType<Activities[Name]>> extends Progress<infer Result> ? Result : never;

type Orchestrators = typeof ORCHESTRATORS;
type ChildInput<Name extends keyof Orchestrators> = Parameters<Orchestrators[Name]>[1];
type ChildResult<Name extends keyof Orchestrators> =
  ReturnType<Orchestrators[Name]> extends Steps<infer Result> ? Result : never;

/** A sub-orchestration that has not started yet. `result` only carries the type. */
export interface Child<Result> {
  readonly task: Task;
  readonly result?: Result;
}

/** An orchestrator's only source of time and effects, bound to one cluster. */
export class Flow {
  private children = 0;

  constructor(
    private readonly durable: Durable,
    private readonly cluster: string,
  ) {}

  nowMs(): number {
    return this.durable.currentUtcDateTime.getTime();
  }

  /** It may end up to a second early: Azure Storage rounds a timer's delay down to whole seconds. */
  *sleep(durationMs: number): Steps<void> {
    yield this.durable.createTimer(new Date(this.nowMs() + durationMs));
  }

  /** Calls an activity until it is done, waiting on durable timers in between. Throws after `limitMs`. */
  *until<Name extends keyof Activities>(name: Name, input: InputOf<Name>, limitMs: number): Steps<ResultOf<Name>> {
    const deadlineMs = this.nowMs() + limitMs;
    const call = { ...input, cluster: this.cluster, workflow: this.durable.instanceId, attempt: 0 };
    let progress = yield* callActivity(this.durable, name, call);
    if (progress.kind === 'Wait') {
      const poll: Poll = { activity: name, call, waitMs: progress.waitMs, deadlineMs };
      progress = (yield this.durable.callSubOrchestrator('poll', poll, this.nextChildId())) as Progress<unknown>;
    }
    if (progress.kind === 'Wait') throw new Error(`${name} ran out of time: ${progress.error ?? 'still waiting'}`);
    return progress.result as ResultOf<Name>;
  }

  child<Name extends keyof Orchestrators>(name: Name, input: ChildInput<Name>): Child<ChildResult<Name>> {
    return { task: this.durable.callSubOrchestrator(name, { ...input, cluster: this.cluster }, this.nextChildId()) };
  }

  /** Runs sub-orchestrations side by side. They must not throw: Durable then loses count of their siblings. */
  *all<Result>(children: readonly Child<Result>[]): Steps<Result[]> {
    if (children.length === 0) return [];
    return (yield this.durable.Task.all(children.map(({ task }) => task))) as Result[];
  }

  /** Starts sub-orchestrations, and waits for the first of them for at most `waitMs`. The instance ends after the last. */
  *start(children: readonly Child<unknown>[], waitMs: number): Steps<void> {
    if (children.length === 0) return;
    const timer = this.durable.createTimer(new Date(this.nowMs() + waitMs));
    yield this.durable.Task.any([...children.map(({ task }) => task), timer]);
  }

  private nextChildId(): string {
    return `${this.durable.instanceId}.${this.children++}`;
  }
}
