import { transpose } from 'd3-array';
import type { ReasonView } from '../shared/api/fields.js';
import { groupBy } from '../shared/model/collections.js';
import { HOURS_A_MONTH } from '../shared/model/time.js';

type Cell = string | number | undefined;
/** A heading that starts with `>` aligns its column to the right. */
type Columns<Row> = Readonly<Record<string, (row: Row) => Cell>>;

/** Empty when there are no rows. Laid out here because cli-table3 takes time quadratic in the rows. */
export function table<Row>(rows: readonly Row[], cells: Columns<Row>, blank = '-'): string {
  if (rows.length === 0) return '';
  const columns = Object.entries(cells).map(([heading, cellOf]) => {
    const texts = [heading.replace(/^>/, ''), ...rows.map((row) => oneLine(`${cellOf(row) ?? ''}`) || blank)];
    const width = texts.reduce((widest, text) => Math.max(widest, text.length), 0);
    return texts.map((text) => (heading.startsWith('>') ? text.padStart(width) : text.padEnd(width)));
  });
  return transpose<string>(columns)
    .map((line) => line.join('  ').trimEnd())
    .join('\n');
}

/** Names and values, as `kubectl describe` lays them out. Those with no value are left out. */
export function fields(values: Readonly<Record<string, Cell>>): string {
  const present = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  const width = Math.max(...present.map(([name]) => name.length)) + 3;
  return present.map(([name, value]) => `${name}:`.padEnd(width) + oneLine(`${value}`)).join('\n');
}

export function list(heading: string, items: readonly string[]): string {
  return items.length > 0 ? [`${heading}:`, ...items.map((item) => item.replace(/^/gm, '  '))].join('\n') : '';
}

export function sections(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function timestamp(iso: string): string {
  return iso.replace(/\.\d+Z$/, 'Z');
}

export function describeReason({ code, message, nodePool }: ReasonView): string {
  return `${code}${nodePool ? ` (${nodePool})` : ''}: ${message}`;
}

export function monthly(hourlyCost: number): string {
  return Math.round(hourlyCost * HOURS_A_MONTH).toLocaleString('en-US');
}

function oneLine(text: string): string {
  return printable(text.replace(/[\r\n\t]+/g, ' '));
}

/** The items that are alike, together, in the order of their first appearance. */
export function groups<Item>(items: readonly Item[], likeness: (item: Item) => unknown): [Item, ...Item[]][] {
  return [...groupBy(items, (item) => JSON.stringify(likeness(item))).values()] as [Item, ...Item[]][];
}

/** Replaces control characters: names and messages come from users' files, and must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, '\uFFFD');
}
