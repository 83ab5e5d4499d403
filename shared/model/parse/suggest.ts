import { distance } from 'fastest-levenshtein';
import { clipped } from '../text.js';

/** The candidate that `text` most likely misspells, if any is close. */
export function nearest(text: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bound = (text.length < 5 ? 1 : text.length < 30 ? 2 : 4) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - text.length) >= bound) continue;
    const edits = distance(text.toLowerCase(), candidate.toLowerCase());
    if (edits < bound) [best, bound] = [candidate, edits];
  }
  return best;
}

export function didYouMean(suggestion: string | undefined): string {
  return suggestion === undefined ? '' : `; did you mean ${quote(suggestion)}?`;
}

/** A user's value, short and on one line, for a message. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object' && value !== null) return 'a mapping';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(clipped(value, 100));
}

export function notOneOf(value: string, choices: readonly string[]): string {
  const complaint = `${quote(value)} is not one of ${choices.join(', ')}`;
  const alternatives = value.split(/[|,]/, 5).map((part) => nearest(part.trim(), choices) ?? part.trim());
  if (alternatives.length > 1 && alternatives.every(Boolean))
    return `${complaint}; write a single value: did you mean ${alternatives.map(quote).join(' or ')}?`;
  return complaint + didYouMean(nearest(value, choices));
}
