import type { Problem } from '../cluster.js';
import { clipped } from '../text.js';

/** Length limits, because fields and messages quote the user's keys and end up in conditions and events. */
const NAME_LENGTH_MAX = 400;
const MESSAGE_LENGTH_MAX = 600;

export type Finding = Pick<Problem, 'severity' | 'field' | 'message'>;

/** What is wrong with one object. */
export class Findings {
  readonly all: Finding[] = [];

  warn(field: string, message: string): void {
    this.add('warning', field, message);
  }

  refuse(field: string, message: string): void {
    this.add('error', field, message);
  }

  get refused(): boolean {
    return this.all.some(({ severity }) => severity === 'error');
  }

  private add(severity: Finding['severity'], field: string, message: string): void {
    this.all.push({ severity, field: clipped(field, NAME_LENGTH_MAX), message: clipped(message, MESSAGE_LENGTH_MAX) });
  }
}

export function childField(parent: string, key: PropertyKey): string {
  if (typeof key === 'number') return `${parent}[${key}]`;
  return parent ? `${parent}.${String(key)}` : String(key);
}

export function describeProblem({ file, object, field, message }: Problem): string {
  const name = object.namespace ? `${object.namespace}/${object.name}` : object.name;
  return [file, clipped(`${object.kind} ${name}`.trim(), NAME_LENGTH_MAX), field, message].filter(Boolean).join(': ');
}
