/** Fields whose values are part of a format too. */
const ENUMERATED = new Set(['phase', 'kind', 'type', 'status', 'intent', 'verdict']);
/** Other keys are data, such as a node's name. */
const FIELD = /^([a-zA-Z]+|(joiner|migration)[-./][-/a-z]+)$/;

/** What a value shows of its format: the paths of its fields. */
function traitsOf(value: unknown, path = ''): string[] {
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (ENUMERATED.has(key) && typeof inner === 'string' && !inner.includes(' ')) return [`${path}.${key}=${inner}`];
    return traitsOf(inner, `${path}.${FIELD.test(key) ? key : '*'}`);
  });
}

/** A few of the values, the richest first, that between them show every trait. */
export function fewestCovering<Value>(values: readonly Value[]): Value[] {
  const candidates = values
    .map((value) => ({ value, length: JSON.stringify(value).length, unseen: new Set(traitsOf(value)) }))
    .sort((a, b) => a.length - b.length);
  const chosen: Value[] = [];
  for (;;) {
    const best = candidates.reduce((a, b) => (b.unseen.size > a.unseen.size ? b : a));
    if (best.unseen.size === 0) return chosen;
    chosen.push(best.value);
    for (const trait of [...best.unseen]) for (const { unseen } of candidates) unseen.delete(trait);
  }
}
