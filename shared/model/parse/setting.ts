import { notOneOf } from './suggest.js';

export type Refuse = (message: string) => undefined;
export type Warn = (message: string) => void;
export type Parse<Value> = (written: string, refuse: Refuse, warn: Warn) => Value;

export function annotationField(key: string): string {
  return `metadata.annotations.${key}`;
}

/** In any letter case. */
export function toChoice<Choice extends string>(choices: readonly Choice[]): Parse<Choice | undefined> {
  return (written, refuse) =>
    choices.find((choice) => choice.toLowerCase() === written.toLowerCase()) ?? refuse(notOneOf(written, choices));
}

/** A list with commas, unless told otherwise, or line breaks between its entries. YAML leaves the comments of a block in its text. */
export function entriesOf(written: string, separator = /[,\n]/): string[] {
  return written
    .replace(/(^|\s)#.*/g, '')
    .split(separator)
    .flatMap((entry) => entry.trim() || []);
}

/** `key=value`, with any spaces around the sign. */
export function splitEntry(entry: string): [key: string, value: string] | undefined {
  const sign = entry.indexOf('=');
  return sign < 0 ? undefined : [entry.slice(0, sign).trim(), entry.slice(sign + 1).trim()];
}
