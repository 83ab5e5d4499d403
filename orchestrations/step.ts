import type { OrchestrationContext, Task } from 'durable-functions';
import type { ClusterContext } from '../shared/state/io/context.js';

export const RETRY_MS = 10_000;

export type Durable = OrchestrationContext['df'];

/** The body of an orchestrator, or a part of one. */
export type Steps<Result> = Generator<Task, Result, unknown>;

/** What an activity answers: its result, or how long to wait before asking again. */
export type Progress<Result> =
  | { readonly kind: 'Done'; readonly result: Result }
  | { readonly kind: 'Wait'; readonly waitMs: number; readonly error?: string };

export interface Call {
  readonly cluster: string;
  /** The instance id of the calling orchestration. */
  readonly workflow: string;
  /** How often this step has answered `Wait`. */
  readonly attempt: number;
}

/** Reads the present state and moves it on a little. It may run twice, even at the same time. */
export type Activity<Input, Result> = (context: ClusterContext, input: Input & Call) => Promise<Progress<Result>>;

export function done<Result>(result: Result): Progress<Result> {
  return { kind: 'Done', result };
}

export function wait(waitMs: number): Progress<never> {
  return { kind: 'Wait', waitMs };
}
