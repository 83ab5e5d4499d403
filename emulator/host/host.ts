import { type Cancel, type EmulatorClock, RealClock } from '../clock.js';
import type { Handler } from '../http.js';
import type { ServiceBusBroker } from '../messaging/service-bus.js';
import { startQueue, startTimer, TIMER_INFO } from './background-triggers.js';
import { type App, captureApp } from './core.js';
import { type Delays, storageDelays } from './durable/delays.js';
import { type DurableEngine, openLocalEngine } from './durable/engine.js';
import { type InstanceView, viewOf } from './durable/instance.js';
import { type HubFaults, TaskHub } from './durable/task-hub.js';
import { createFrontDoor } from './http-triggers.js';
import { type Log, type Outcome, Worker } from './worker.js';

interface HostOptions {
  readonly clock: EmulatorClock;
  readonly random: () => number;
  /** Opens every HTTP function and the Event Grid webhook. */
  readonly key: string;
  /** App settings, for `%NAME%` in bindings. */
  readonly settings: Record<string, string>;
  readonly broker: ServiceBusBroker;
  readonly log: Log;
  /** The real engine's by default. */
  readonly delays?: Delays;
}

interface Running {
  readonly worker: Worker;
  readonly engine: DurableEngine;
  readonly listeners: Cancel[];
  frontDoor?: Handler;
}

/** Plays the Functions host and its Durable extension for an app written with the real libraries. */
export class FunctionsHost {
  readonly faults: HubFaults = { repeatActivityRate: 0 };
  private readonly hub: TaskHub;
  private app?: App;
  private running?: Running;

  constructor(private readonly options: HostOptions) {
    const { delays = storageDelays(options.random) } = options;
    this.hub = new TaskHub({ ...options, delays, faults: this.faults });
  }

  readonly handle: Handler = async (request) => this.running?.frontDoor?.(request) ?? { status: 503 };

  async load(register: () => unknown): Promise<void> {
    const app = await captureApp(register);
    if (app.functions.size === 0) {
      throw new Error('The app registered no functions. A module that is already loaded does not run again.');
    }
    const hookContext = { hookData: {}, appHookData: {} };
    for (const hook of app.startHooks) await hook(hookContext);
    this.app = app;
  }

  /** `openEngine` puts another Durable engine in the place of the local one. */
  async start(openEngine?: (app: App) => Promise<DurableEngine>): Promise<void> {
    if (!this.app) throw new Error('Load an app before starting the host.');
    if (this.running) throw new Error('The host is already running.');
    const { clock, log, key, settings, broker } = this.options;
    const engine = await (openEngine?.(this.app) ?? openLocalEngine(this.hub, { listen: clock instanceof RealClock }));
    const worker = new Worker(this.app, clock, log, engine.clientBinding);
    const running: Running = { worker, engine, listeners: [] };
    this.running = running;
    try {
      running.frontDoor = createFrontDoor(worker, key);
      for (const timer of worker.functions('timerTrigger')) {
        running.listeners.push(startTimer(worker, timer, clock, settings));
      }
      for (const consumer of worker.functions('serviceBusTrigger')) {
        running.listeners.push(startQueue(worker, consumer, broker, settings));
      }
    } catch (error) {
      await this.stop();
      throw error;
    }
    engine.attach(worker);
  }

  /** Stops at once. What was running is delivered again after a later start. */
  async stop(): Promise<void> {
    const { running } = this;
    if (!running) return;
    this.running = undefined;
    for (const cancel of running.listeners) cancel();
    running.worker.kill();
    await running.engine.close();
  }

  /** Runs a timer's function now, as the real host's admin API can. */
  runTimer(name: string): Promise<Outcome> {
    if (!this.running) throw new Error('The host is not running.');
    return this.running.worker.invoke(name, TIMER_INFO);
  }

  /** A crash: histories and queues survive, the app's memory does not. */
  async restart(register: () => unknown): Promise<void> {
    await this.stop();
    await this.load(register);
    await this.start();
  }

  /** As if the task hub had been replaced. */
  loseInstances(): void {
    for (const instance of this.hub.list()) this.hub.purge(instance);
  }

  instances(): readonly InstanceView[] {
    return this.hub.list().map(viewOf);
  }
}
