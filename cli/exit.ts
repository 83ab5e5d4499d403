/** Exit codes, which scripts rely on. */
export const EXIT = { ok: 0, no: 1, badInput: 2, failed: 3, interrupted: 130 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends a command with a message and an exit code. */
export class Failure extends Error {
  constructor(
    readonly exitCode: ExitCode,
    message: string,
  ) {
    super(message);
  }
}

/** Bad input or usage. */
export class InputError extends Failure {
  constructor(message: string) {
    super(EXIT.badInput, message);
  }
}
