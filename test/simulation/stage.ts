import type { Dice } from './dice.js';
import type { Plan } from './plan.js';
import type { Witness } from './witness.js';

/** What changes, faults and operators act on. */
export interface Stage extends Plan {
  readonly dice: Dice;
  readonly witness: Witness;
  /** The zones that are lost for hours, each with a function that brings it back. */
  readonly lostZones: Map<string, () => void>;
  /** Whether the life is to be cut short. */
  isOver(): boolean;
  /** Adds a line to the life's log. */
  note(line: string): void;
  /** Adds to the totals too. */
  count(total: string, line?: string): void;
  /** A person has to step in, so the life does not count as one that settled alone. */
  rescue(kind: string, line: string): void;
}

export interface BusyStage extends Stage {
  /** Does this after so long, or else when changes and faults stop. */
  later(delayMs: number, action: () => unknown): void;
  /** Lets time pass in which nobody changes anything. It does not count towards the busy period. */
  wait(durationMs: number): Promise<void>;
}
