import { createInterface } from 'node:readline/promises';
import { setTimeout } from 'node:timers/promises';

/** Where `joiner emulate` and `func start` listen. */
export const DEFAULT_URL = 'http://127.0.0.1:7071';

/** What the admin commands use of the process. */
export interface Surroundings {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly fetch: typeof fetch;
  stdout(text: string): void;
  stderr(text: string): void;
  /** Absent when nobody is at a terminal to answer. */
  readonly ask?: (question: string) => Promise<string>;
  /** Ends early once the signal fires. */
  sleep(durationMs: number, signal: AbortSignal): Promise<void>;
  /** From this call on, the first Ctrl+C fires the signal instead of ending the process. */
  catchInterrupt(): AbortSignal;
  setExitCode(code: number): void;
}

export function processSurroundings(): Surroundings {
  return {
    env: process.env,
    fetch,
    stdout: (text) => process.stdout.write(text),
    stderr: (text) => process.stderr.write(text),
    ask: process.stdin.isTTY && process.stderr.isTTY ? ask : undefined,
    sleep: (durationMs, signal) => setTimeout(durationMs, undefined, { signal }).catch(() => undefined),
    catchInterrupt() {
      const controller = new AbortController();
      process.once('SIGINT', () => controller.abort());
      return controller.signal;
    },
    setExitCode(code) {
      process.exitCode = code;
    },
  };
}

/** Prompts at the terminal. Ctrl+C and Ctrl+D close the prompt, which counts as no answer. */
async function ask(question: string): Promise<string> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string | undefined>((resolve) => {
    prompt.once('close', () => resolve(undefined));
    prompt.question(question).then(resolve, () => resolve(undefined));
  });
  prompt.close();
  if (answer === undefined) process.stderr.write('\n');
  return answer ?? '';
}
