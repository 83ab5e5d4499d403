import { isDeepStrictEqual } from 'node:util';
import type { World } from '../../emulator/world.js';
import { NOTICE_MS, SECOND } from './facts.js';

/** The body of an operator's request for a long workflow. */
export interface Order {
  readonly type: string;
  readonly node?: string;
  readonly pool?: string;
  readonly pools?: readonly string[];
  readonly accept?: readonly string[];
  readonly handOver?: boolean;
  readonly force?: boolean;
  readonly retryRejected?: boolean;
}

export interface StoredRun {
  readonly id: string;
  readonly type: string;
  readonly options: object;
  readonly intent: 'run' | 'pause' | 'cancel';
  readonly requestedAtMs: number;
  readonly ended?: { atMs: number; status: string; result?: { outcome?: string } };
}

export const MIGRATIONS = ['drain', 'adopt-pool', 'disable-nap', 'enable-nap'];
export const MODES = ['observe', 'provision-only', 'active'] as const;
export type Mode = (typeof MODES)[number];

/** The app remembers the cluster's resource for half a minute. */
const NAP_NOTICE_MS = 30 * SECOND + NOTICE_MS;

/** What operators have asked for. The app's record of a workflow can only cut short what a request excuses. */
export class Orders {
  runs: readonly StoredRun[] = [];
  private readonly asked: Order[] = [];
  private readonly modes: { mode: Mode; atMs: number }[] = [];
  private readonly cancelled = new Set<string>();
  private napOffAtMs = -Infinity;
  private lastRead?: string;

  constructor(private readonly world: World) {}

  note(order: Order): void {
    this.asked.push(order);
  }

  noteCancel(id: string): void {
    this.cancelled.add(id);
  }

  noteMode(mode: Mode): void {
    this.modes.push({ mode, atMs: this.world.clock.nowMs() });
  }

  refresh(): void {
    if (!this.world.cluster().azure.napEnabled) this.napOffAtMs = this.world.clock.nowMs();
    const text = this.world.store.peek('clusters/demo/runs.json');
    if (text && text !== this.lastRead) this.runs = JSON.parse(text).runs;
    this.lastRead = text;
  }

  /** The order of this type whose workflow is under way. A workflow that nobody asked for has none. */
  inForce(type: string): (Order & { readonly sinceMs: number }) | undefined {
    const nowMs = this.world.clock.nowMs();
    const run = this.runs.findLast((each) => each.type === type && nowMs < (each.ended?.atMs ?? Infinity) + NOTICE_MS);
    const order = run && this.asked.findLast((each) => isRunOf(each, run));
    return order && { ...order, sinceMs: run.requestedAtMs };
  }

  /** The widest mode that the app could believe to be in force. A hand-over asks for `active`, unless it is overruled. */
  mode(): Mode {
    const nowMs = this.world.clock.nowMs();
    if (nowMs > this.napOffAtMs + NAP_NOTICE_MS) return 'observe';
    const known = this.modes.findLastIndex(({ atMs }) => atMs < nowMs - NOTICE_MS);
    const isOverruled = (run: StoredRun) =>
      run.requestedAtMs >= this.modes[known]!.atMs && this.asked.some((each) => each.handOver && isRunOf(each, run));
    if (known < 0 || this.runs.some(isOverruled)) return 'active';
    return MODES.findLast((mode) => this.modes.slice(known).some((each) => each.mode === mode))!;
  }

  /** A drain or a migration runs in any mode, until an operator narrows the mode after asking for it. */
  isMigrationHeld(): boolean {
    const run = this.runs.findLast(({ type }) => MIGRATIONS.includes(type));
    const { mode = 'active', atMs = 0 } = this.modes.at(-1) ?? {};
    const isKnown = this.world.clock.nowMs() > atMs + NOTICE_MS;
    return run !== undefined && mode !== 'active' && atMs > run.requestedAtMs + NOTICE_MS && isKnown;
  }

  isWiderThanLast(mode: Mode): boolean {
    return MODES.indexOf(mode) > MODES.indexOf(this.modes.at(-1)?.mode ?? 'active');
  }

  wasModeSet(): boolean {
    return this.modes.length > 0;
  }

  /** When an upgrade that an operator cancelled last ended. */
  upgradeCancelledAtMs(): number {
    const run = this.runs.findLast(({ id, type, ended }) => type === 'upgrade' && ended && this.cancelled.has(id));
    return run?.ended?.atMs ?? -Infinity;
  }
}

function isRunOf(order: Order, { type, options }: StoredRun): boolean {
  const started = { type, ...options };
  return Object.entries(order).every(([key, value]) => isDeepStrictEqual(started[key], value));
}
