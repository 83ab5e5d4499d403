import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Life } from './life.js';

/** Nearly all that a life allocates is short-lived, so a large young generation saves much collecting. */
const resourceLimits = { maxOldGenerationSizeMb: 1024, maxYoungGenerationSizeMb: 192 };

export interface Task {
  readonly seed: number;
  readonly brokenRule?: string;
}

/** Runs one life after another in a thread. A life that hangs or kills the thread fails, and the next gets a new one. */
export class Lives {
  private worker?: Worker;

  constructor(private readonly script: string | URL) {}

  async live(task: Task, limitSeconds: number): Promise<Life> {
    this.worker ??= new Worker(this.script, { resourceLimits });
    const { worker } = this;
    const ending = new AbortController();
    const onExit = () => ending.abort('crashed: its thread ended');
    const timer = setTimeout(() => ending.abort(`hung: no end after ${limitSeconds} s`), limitSeconds * 1000);
    worker.once('exit', onExit).postMessage(task);
    try {
      const [life] = await once(worker, 'message', { signal: ending.signal });
      return life;
    } catch (error) {
      const violation = ending.signal.reason ?? `crashed: ${(error as Error).stack}`;
      await this.stop();
      return { violations: [violation], rescues: [], log: [], digest: 'lost', totals: new Map() };
    } finally {
      clearTimeout(timer);
      worker.off('exit', onExit);
    }
  }

  async stop(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }
}
