export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For the `catch` of work that may fail without stopping the rest. */
export function warnIn(log: { warn(message: string): void }, subject?: string): (error: unknown) => undefined {
  return (error) => void log.warn(subject ? `${subject}: ${messageOf(error)}` : messageOf(error));
}
