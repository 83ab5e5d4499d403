import hostJson from '../../../host.json' with { type: 'json' };
import type { EmulatorClock } from '../../clock.js';
import type { Invoker, Log } from '../worker.js';
import { activityInput, runActivity } from './activity.js';
import type { Delays } from './delays.js';
import { type Decision, type Ending, runEpisode } from './episode.js';
import { checkInstanceId, checkPayload, type Instance, isNewerVersion, type StartRequest } from './instance.js';
import { type CallAction, type EventBody, EventType, type HistoryEvent, toJson } from './protocol.js';
import type { Work } from './replay.js';
import { WorkQueue } from './work-queue.js';

export interface HubFaults {
  /** The share of activities whose result is lost once, so that they run again. */
  repeatActivityRate: number;
  /** How much later than usual the timer that an orchestration sets now will fire. */
  timerLagMs?: (instanceId: string) => number;
}

interface HubOptions {
  readonly clock: EmulatorClock;
  readonly random: () => number;
  readonly log: Log;
  readonly delays: Delays;
  readonly faults: Readonly<HubFaults>;
}

const { defaultVersion } = hostJson.extensions.durableTask;
const VISIBILITY_TIMEOUT_MS = 5 * 60_000;
const REPEAT_DELAY_MS = 1000;

function stamp(event: EventBody, atMs: number): HistoryEvent {
  return { EventId: -1, ...event, IsPlayed: false, Timestamp: new Date(atMs).toISOString() };
}

/** Keeps orchestration instances and moves them on, one episode at a time. */
export class TaskHub {
  private readonly instances = new Map<string, Instance>();
  private readonly queue: WorkQueue;
  private serial = 0;

  constructor(private readonly options: HubOptions) {
    this.queue = new WorkQueue(options.clock);
  }

  attach(worker: Invoker): void {
    this.queue.attach(worker);
  }

  detach(): void {
    this.queue.detach();
  }

  list(): Instance[] {
    return [...this.instances.values()];
  }

  get(id: string): Instance | undefined {
    return this.instances.get(id);
  }

  newId(): string {
    return (++this.serial).toString(16).padStart(32, '0');
  }

  /** Why `request` can never start, if so. */
  check({ id, name, input }: StartRequest): string | undefined {
    if (!this.queue.worker?.find(name, 'orchestrationTrigger')) {
      return `The function '${name}' doesn't exist, is disabled, or is not an orchestrator function.`;
    }
    return checkInstanceId(id) ?? checkPayload(input);
  }

  /** Overwrites an ended instance. False if the id is taken by a live one. */
  start(request: StartRequest): boolean {
    const existing = this.instances.get(request.id);
    // On Azure Storage racing starts all pass the check, and all but one are dropped later.
    if (existing && !existing.closed) return !request.parent && existing.createdAtMs === this.nowMs();
    const { delays } = this.options;
    this.create(request, request.parent ? delays.hopMs() : delays.polledMs());
    return true;
  }

  /** An event from a client. */
  raise(instance: Instance, event: EventBody): void {
    this.send(instance, event, this.options.delays.polledMs());
  }

  private send(instance: Instance, event: EventBody, delayMs = this.options.delays.hopMs()): void {
    if (instance.closed) return;
    instance.inbox.push(event);
    this.requestEpisode(instance, this.nowMs() + delayMs);
  }

  /** Running activities and children carry on. */
  terminate(instance: Instance, reason: string): void {
    this.end(instance, { status: 'Terminated', output: reason });
  }

  purge(instance: Instance): void {
    this.close(instance);
    this.instances.delete(instance.id);
  }

  private nowMs(): number {
    return this.options.clock.nowMs();
  }

  private create({ id, name, input, parent, version = defaultVersion }: StartRequest, delayMs: number): Instance {
    const instance: Instance = {
      id,
      name,
      input,
      parent,
      version,
      executionId: this.newId(),
      createdAtMs: this.nowMs(),
      updatedAtMs: this.nowMs(),
      history: [],
      inbox: [],
      timers: new Set(),
      status: 'Pending',
      output: null,
      customStatus: null,
      episodeDue: false,
      closed: false,
    };
    this.instances.set(id, instance);
    // The default strategy, CurrentOrOlder, leaves a newer version for a newer app.
    if (isNewerVersion(version, defaultVersion)) instance.episodeDue = true;
    this.send(instance, { EventType: EventType.ExecutionStarted, Name: name, Version: version, Input: input }, delayMs);
    return instance;
  }

  private requestEpisode(instance: Instance, atMs: number): void {
    if (instance.episodeDue) return;
    instance.episodeDue = true;
    this.queue.add(atMs, (worker) => this.play(worker, instance));
  }

  private async play(worker: Invoker, instance: Instance): Promise<void> {
    if (instance.closed) return;
    const startedAtMs = this.nowMs();
    const arrived = [{ EventType: EventType.OrchestratorStarted }, ...instance.inbox].map((e) => stamp(e, startedAtMs));
    const decision = await runEpisode(worker, instance, [...instance.history, ...arrived]);
    instance.episodeDue = false;
    if (instance.closed) return;
    if (!decision || this.queue.worker !== worker) {
      this.requestEpisode(instance, startedAtMs + VISIBILITY_TIMEOUT_MS);
      return;
    }
    instance.inbox.splice(0, arrived.length - 1);
    for (const event of arrived) instance.history.push({ ...event, IsPlayed: true });
    this.commit(instance, decision);
    if (instance.inbox.length > 0) this.requestEpisode(instance, this.nowMs() + this.options.delays.hopMs());
  }

  private commit(instance: Instance, { newWork, customStatus, ending }: Decision): void {
    instance.status = 'Running';
    instance.updatedAtMs = this.nowMs();
    instance.customStatus = customStatus ?? instance.customStatus;
    for (const [taskId, work] of newWork) {
      this.record(instance, { ...this.dispatch(instance, taskId, work), EventId: taskId });
    }
    if (ending?.status === 'ContinuedAsNew') {
      this.close(instance);
      const next = this.create({ ...instance, input: ending.input }, this.options.delays.hopMs());
      next.status = 'Running';
      next.customStatus = instance.customStatus;
      return;
    }
    if (ending) this.end(instance, ending);
    this.record(instance, { EventType: EventType.OrchestratorCompleted });
  }

  private record(instance: Instance, event: EventBody): void {
    instance.history.push({ ...stamp(event, this.nowMs()), IsPlayed: true });
  }

  /** Sets `work` going and gives the event that records it. */
  private dispatch(instance: Instance, taskId: number, work: Work): EventBody {
    if (work.kind === 'timer') {
      const FireAt = new Date(work.fireAtMs).toISOString();
      const lagMs = this.options.faults.timerLagMs?.(instance.id) ?? 0;
      const firesAtMs = this.nowMs() + this.options.delays.timerMs(work.fireAtMs - this.nowMs());
      const cancel = this.queue.add(firesAtMs + lagMs, () => {
        instance.timers.delete(cancel);
        this.send(instance, { EventType: EventType.TimerFired, TimerId: taskId, FireAt });
      });
      instance.timers.add(cancel);
      return { EventType: EventType.TimerCreated, FireAt };
    }
    const { call } = work;
    if (work.kind === 'sub-orchestration') return this.startChild(instance, taskId, call);
    this.dispatchActivity(instance, taskId, call);
    return { EventType: EventType.TaskScheduled, Name: call.functionName, Input: activityInput(call) };
  }

  private dispatchActivity(instance: Instance, taskId: number, call: CallAction): void {
    const { random, faults, delays } = this.options;
    const arrivesAtMs = this.nowMs() + delays.hopMs();
    const deliver = (atMs: number): void => {
      this.queue.add(atMs, async (worker) => {
        const startedAtMs = this.nowMs();
        const answer = await runActivity(worker, call, taskId);
        if (answer) this.send(instance, answer);
        else deliver(startedAtMs + VISIBILITY_TIMEOUT_MS);
      });
    };
    if (faults.repeatActivityRate === 0 || random() >= faults.repeatActivityRate) {
      deliver(arrivesAtMs);
      return;
    }
    const overlap = random() < 0.5;
    this.queue.add(arrivesAtMs, async (worker) => {
      await runActivity(worker, call, taskId);
      if (!overlap) deliver(this.nowMs() + REPEAT_DELAY_MS);
    });
    if (overlap) deliver(arrivesAtMs);
  }

  private startChild(instance: Instance, taskId: number, call: CallAction): EventBody {
    const { functionName: name, version } = call;
    const id = call.instanceId || `${instance.executionId}:${taskId}`;
    const request = { id, name, version, input: toJson(call.input), parent: { instance, taskId } };
    const refusal = this.check(request);
    if (refusal) this.answerParent(request, { status: 'Failed', output: refusal });
    else if (!this.start(request)) {
      const message = `Sub-orchestration '${id}' is already running, so its start is dropped and '${instance.id}' waits for ever.`;
      this.options.log({ level: 'error', functionName: instance.name, message });
    }
    return { EventType: EventType.SubOrchestrationCreated, Name: name, InstanceId: id, Input: request.input };
  }

  private answerParent({ parent }: StartRequest, ending: Ending): void {
    if (!parent) return;
    const answer =
      ending.status === 'Completed'
        ? { EventType: EventType.SubOrchestrationCompleted, Result: toJson(ending.output) }
        : { EventType: EventType.SubOrchestrationFailed, Reason: ending.output, Details: '' };
    this.send(parent.instance, { ...answer, TaskScheduledId: parent.taskId });
  }

  private end(instance: Instance, ending: Ending): void {
    this.close(instance);
    Object.assign(instance, ending, { updatedAtMs: this.nowMs() });
    this.record(instance, { EventType: EventType.ExecutionCompleted, Result: toJson(ending.output) });
    if (ending.status === 'Failed')
      this.options.log({ level: 'error', functionName: instance.name, message: ending.output });
    this.answerParent(instance, ending);
  }

  private close(instance: Instance): void {
    instance.closed = true;
    instance.inbox.length = 0;
    for (const cancel of instance.timers) cancel();
    instance.timers.clear();
  }
}
