import hostJson from '../../host.json' with { type: 'json' };
import type { EmulatorClock } from '../clock.js';
import type { App, AppFunction, TypedData } from './core.js';
import { timeSpanMs } from './time-span.js';

export type Log = (entry: { level: string; functionName: string; message: string }) => void;

export type Outcome =
  | { readonly kind: 'returned'; readonly value: TypedData | undefined }
  | { readonly kind: 'threw'; readonly message: string }
  /** The worker died first. Whether the function had any effect is unknown. */
  | { readonly kind: 'lost' };

/** What triggers need of the host, whichever worker is running. */
export interface Invoker {
  find(name: string, triggerType: string): AppFunction | undefined;
  invoke(name: string, data: TypedData, triggerMetadata?: Record<string, TypedData>): Promise<Outcome>;
}

const TIMEOUT_MS = timeSpanMs(hostJson.functionTimeout);

/** One life of the app's process. */
export class Worker implements Invoker {
  private readonly running = new Set<(outcome: Outcome) => void>();
  private alive = true;
  private invocations = 0;

  constructor(
    private readonly app: App,
    private readonly clock: EmulatorClock,
    private readonly log: Log,
    /** JSON text, for `durableClient` inputs. */
    private readonly clientBinding: string,
  ) {}

  functions(triggerType: string): AppFunction[] {
    return [...this.app.functions.values()].filter(({ trigger }) => trigger.type === triggerType);
  }

  find(name: string, triggerType: string): AppFunction | undefined {
    const found = this.app.functions.get(name.toLowerCase());
    return found?.trigger.type === triggerType ? found : undefined;
  }

  invoke(name: string, data: TypedData, triggerMetadata?: Record<string, TypedData>): Promise<Outcome> {
    const target = this.app.functions.get(name.toLowerCase());
    if (!this.alive) return Promise.resolve({ kind: 'lost' });
    if (!target) return Promise.resolve({ kind: 'threw', message: `The function '${name}' doesn't exist.` });
    return new Promise((resolve) => {
      const settle = (outcome: Outcome): void => {
        if (!this.running.delete(settle)) return;
        cancelTimeout();
        // An orchestrator throws again on every replay; the task hub logs its failure once.
        if (outcome.kind === 'threw' && target.trigger.type !== 'orchestrationTrigger') {
          this.log({ level: 'error', functionName: target.name, message: `Failed: ${outcome.message}` });
        }
        resolve(outcome);
      };
      const cancelTimeout = this.clock.after(TIMEOUT_MS, () =>
        settle({ kind: 'threw', message: `Timeout value of ${hostJson.functionTimeout} was exceeded.` }),
      );
      this.running.add(settle);
      this.call(target, data, triggerMetadata).then(
        (value) => settle({ kind: 'returned', value }),
        (error) => settle({ kind: 'threw', message: String(error?.message ?? error) }),
      );
    });
  }

  /** Running handlers cannot be interrupted, but nothing more is heard from them. */
  kill(): void {
    this.alive = false;
    for (const settle of this.running) settle({ kind: 'lost' });
  }

  private async call(
    target: AppFunction,
    data: TypedData,
    triggerMetadata?: Record<string, TypedData>,
  ): Promise<TypedData | undefined> {
    const inputData = Object.entries(target.bindings).flatMap(([name, binding]) => {
      if (binding === target.trigger) return [{ name, data }];
      return binding.type === 'durableClient' ? [{ name, data: { string: this.clientBinding } }] : [];
    });
    const invocation = target.model.getInvocationModel({
      invocationId: `invocation-${++this.invocations}`,
      metadata: target,
      request: { inputData, triggerMetadata },
      log: (level, _category, message) => {
        if (this.alive) this.log({ level, functionName: target.name, message });
      },
    });
    const { context, inputs } = await invocation.getArguments();
    const result = await invocation.invokeFunction(context, inputs, target.callback);
    return (await invocation.getResponse(context, result)).returnValue ?? undefined;
  }
}
