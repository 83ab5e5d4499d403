import { Command, CommanderError } from 'commander';
import { addAdminCommands } from '../../../cli/admin/commands.js';
import type { World } from '../../../emulator/world.js';

export interface Terminal {
  env?: Record<string, string>;
  /** What the user types when asked. Without it there is no terminal. */
  answer?: string;
  /** Presses Ctrl+C during this wait, counted from 1. */
  interruptAt?: number;
}

/** Runs `joiner` in process, with the given `fetch` and way to let time pass. */
export function cliFor(fetch, pass: (ms: number) => unknown = () => undefined) {
  return async (line: string | string[], { env = {}, answer, interruptAt }: Terminal = {}) => {
    const run = { code: -1, stdout: '', stderr: '' };
    const interrupt = new AbortController();
    let waits = 0;
    const stderr = (text: string) => {
      run.stderr += text;
    };
    const program = new Command('joiner').exitOverride().configureOutput({ writeErr: stderr });
    addAdminCommands(program, {
      env,
      fetch,
      stdout(text) {
        run.stdout += text;
      },
      stderr,
      ask:
        answer === undefined
          ? undefined
          : async (question) => {
              stderr(question);
              return answer;
            },
      async sleep(ms) {
        if (++waits === interruptAt) interrupt.abort();
        else await pass(ms);
      },
      catchInterrupt: () => interrupt.signal,
      setExitCode(code) {
        run.code = code;
      },
    });
    await program.parseAsync(typeof line === 'string' ? line.split(' ') : line, { from: 'user' }).catch((error) => {
      if (!(error instanceof CommanderError)) throw error;
      run.code = 2;
    });
    return run;
  };
}

/** The world supplies its own key, unless the command sends one. */
export function cliOf(world: World) {
  const fetch = async (url: URL, { method = 'GET', body, headers }) => {
    const reply = await world.http(method, url.pathname + url.search, body, headers);
    const text = typeof reply.body === 'object' ? JSON.stringify(reply.body) : (reply.body as string);
    return new Response(text, { status: reply.status, headers: reply.headers });
  };
  return cliFor(fetch, (ms) => world.run(5 * ms));
}
