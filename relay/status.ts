import { messageOf } from '../shared/model/errors.js';

export type Log = (level: 'info' | 'warning', message: string) => void;

/** Whether one part of the relay works. Only changes are logged, so an outage does not flood the log. */
export class Status {
  private trouble: string | undefined;

  constructor(
    readonly part: string,
    private readonly log: Log,
    initially: 'working' | 'starting',
  ) {
    this.trouble = initially === 'starting' ? initially : undefined;
  }

  get isWorking(): boolean {
    return this.trouble === undefined;
  }

  succeeded(): void {
    if (!this.isWorking) this.log('info', `${this.part} works`);
    this.trouble = undefined;
  }

  failed(error: unknown): void {
    const trouble = messageOf(error) || String(error);
    if (trouble !== this.trouble) this.log('warning', `${this.part} failed and will be retried: ${trouble}`);
    this.trouble = trouble;
  }
}
