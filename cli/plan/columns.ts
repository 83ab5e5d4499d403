import { groupBy } from '../../shared/model/collections.js';

/** Laid out here, in one pass a column, because cli-table3 takes time quadratic in the rows. */
export function columns(
  heads: Readonly<Record<string, 'left' | 'right'>>,
  rows: readonly (string | number)[][],
): string {
  const lines = [Object.keys(heads), ...rows].map((row) => row.map(String));
  const pads = Object.values(heads).map((side, column) => {
    const width = lines.reduce((widest, line) => Math.max(widest, line[column]?.length ?? 0), 0);
    return (text = ''): string => (side === 'right' ? text.padStart(width) : text.padEnd(width));
  });
  const layOut = (line: readonly string[]): string => pads.map((pad, column) => pad(line[column])).join('  ');
  return lines.map((line) => layOut(line).trimEnd()).join('\n');
}

export function groups<Item>(items: readonly Item[], likeness: (item: Item) => unknown): [Item, ...Item[]][] {
  return [...groupBy(items, (item) => JSON.stringify(likeness(item))).values()] as [Item, ...Item[]][];
}
