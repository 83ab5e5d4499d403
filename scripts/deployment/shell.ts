import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const OUTPUT_MAX_BYTES = 256 * 1024 * 1024;

/** What the hooks use of the process. */
export interface Shell {
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Returns the program's output, or throws all that it printed. */
  run(program: string, args: readonly string[]): string;
  say(text: string): void;
  /** Absent when nobody is at a terminal to answer. */
  readonly ask?: (question: string) => Promise<string>;
}

export function runProgram(program: string, args: readonly string[]): string {
  const options = { encoding: 'utf8', maxBuffer: OUTPUT_MAX_BYTES } as const;
  // On Windows `az` is a batch file, which only a shell can start.
  const { stdout, stderr, status, error } =
    process.platform === 'win32' && program === 'az'
      ? spawnSync(['az', ...args.map((arg) => `"${arg}"`)].join(' '), { ...options, shell: true })
      : spawnSync(program, args, options);
  if (error) throw new Error(`Could not run ${program}. Is it installed? (${error.message})`);
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} failed:\n${stdout}${stderr}`.trim());
  return stdout;
}

/** Lends a path in a private folder, which is deleted afterwards. */
export function withScratchFile<Result>(use: (path: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'joiner-'));
  try {
    return use(join(folder, 'file'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
