// `sumOf` skips NaN, and passes its accessor an index after the value.
export { sum as sumOf } from 'd3-array';

/** The value under a key, made on first use. */
export function memo<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** Not d3's `group`, which interns its keys and is several times slower in the planner's loops. */
export function groupBy<Key, Value>(values: Iterable<Value>, keyOf: (value: Value) => Key): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const value of values) memo(groups, keyOf(value), () => []).push(value);
  return groups;
}

/** Changes a count, and drops it at zero so that `size` is the number of keys in use. */
export function adjust<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

/** The first value with the lowest score. Unlike with d3's `least`, a score of Infinity rules a value out. */
export function minBy<Value>(values: Iterable<Value>, scoreOf: (value: Value) => number): Value | undefined {
  let best: Value | undefined;
  let lowest = Infinity;
  for (const value of values) {
    const score = scoreOf(value);
    if (score < lowest) [best, lowest] = [value, score];
  }
  return best;
}

/** By code unit, so that no plan depends on a locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function compareLists(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((value, index) => value !== b[index]);
  return (a[at] ?? 0) - (b[at] ?? 0);
}
