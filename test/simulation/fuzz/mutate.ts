import fc from 'fast-check';

/** Names that a plain object already answers to. */
export const INHERITED_NAMES = ['__proto__', 'constructor', 'toString', 'valueOf', 'hasOwnProperty'];

const TOKENS = [
  ...'- + . , ; : = / * % # @ ? " \' \\ { } [ ] 0 1 29 31 2,4 99 e e308 Ki Ei m h d L H 1-0 */0 Never'.split(' '),
  ...['', ' ', '\n', '\r\n', '\t', '\0', '\u001b[2J', '\u00a0', '\ufeff', '\ud800', '–', '٣', '😀'],
  ...['9'.repeat(9), '9'.repeat(400), ...INHERITED_NAMES],
];
const NUMBERS = [0, -1, 0.5, 7, 2 ** 31, 2 ** 53, -(2 ** 53), 1e308, -1e308, 5e-324, Infinity, Number.NaN];
const LONG_TEXTS = ['a', '1', ' ', '.', '1s', 'a.', '1,'].map((part) => `${part.repeat(20_000)}!`);

const hostileText = fc.oneof(
  { arbitrary: fc.constantFrom(...TOKENS, ...NUMBERS.map(String)), weight: 6 },
  { arbitrary: fc.constantFrom(...INHERITED_NAMES), weight: 3 },
  { arbitrary: fc.constantFrom(...LONG_TEXTS), weight: 1 },
);
const hostileValue = fc.oneof(
  hostileText,
  fc.constantFrom(...NUMBERS),
  fc.constantFrom<unknown>(null, true, false, [], {}, [null], [[]], { toString: 1 }, [{ toString: 1 }]),
);

/** Uniform, where `fc.nat` favours the ends. */
const choice = fc.noBias(fc.nat({ max: 2 ** 20 }));
const splice = fc.record({ at: choice, cut: fc.constantFrom(0, 0, 1, 1, 2, 5), insert: hostileText });

function spliced(text: string, { at, cut, insert }): string {
  const start = at % (text.length + 1);
  return text.slice(0, start) + insert + text.slice(start + cut);
}

/** One of the texts with up to three slips. */
export function mutatedText(...texts: string[]): fc.Arbitrary<string> {
  return fc
    .tuple(fc.constantFrom(...texts), fc.array(splice, { maxLength: 3 }))
    .map(([text, splices]) => splices.reduce(spliced, text));
}

export function copyOf(value) {
  if (Array.isArray(value)) return value.map(copyOf);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, copyOf(child)]));
}

function placesIn(parent): { parent; key: string }[] {
  if (typeof parent !== 'object' || parent === null) return [];
  return Object.keys(parent).flatMap((key) => [{ parent, key }, ...placesIn(parent[key])]);
}

/** As a JSON parser does: `__proto__` becomes a key like any other. */
function put(parent, key: string, value): void {
  if (Array.isArray(parent)) parent.push(value);
  else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
}

function remove(parent, key: string): void {
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
}

const EDITS = {
  replace: ({ parent, key, value }) => (parent[key] = copyOf(value)),
  graft: ({ parent, key, other }) => (parent[key] = copyOf(other)),
  wrap: ({ parent, key }) => (parent[key] = [parent[key]]),
  remove: ({ parent, key }) => remove(parent, key),
  repeat: ({ parent, key, slip }) => put(parent, slip.insert, copyOf(parent[key])),
  misspell({ parent, key, slip }) {
    const value = parent[key];
    remove(parent, key);
    put(parent, spliced(key, slip), value);
  },
  /** Keeps the type, so that the document gets past the schema to the rules behind it. */
  alter({ parent, key, slip, number }) {
    if (typeof parent[key] === 'string') parent[key] = spliced(parent[key], slip);
    else if (typeof parent[key] === 'number') parent[key] = number;
  },
};

const edit = fc.record({
  kind: fc.noBias(fc.constantFrom(...Object.keys(EDITS), 'replace', 'alter', 'alter', 'alter')),
  at: choice,
  from: choice,
  value: hostileValue,
  number: fc.constantFrom(...NUMBERS),
  slip: splice,
});

function edited(document, { kind, at, from, ...rest }) {
  const places = placesIn(document);
  if (places.length === 0) return document;
  const source = places[from % places.length];
  EDITS[kind]({ ...places[at % places.length], other: source.parent[source.key], ...rest });
  return document;
}

/** One of the documents with one to three edits, each anywhere in it. */
export function mutated(...documents: unknown[]) {
  return fc
    .tuple(fc.noBias(fc.constantFrom(...documents)), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([document, edits]) => edits.reduce(edited, copyOf(document)));
}

/** The JSON text of a mutated document, or now and then a text that is itself damaged. */
export function mutatedJson(...documents: unknown[]): fc.Arbitrary<string> {
  return fc.oneof(
    { arbitrary: mutated(...documents).map((document) => JSON.stringify(document)), weight: 4 },
    { arbitrary: mutatedText(...documents.map((document) => JSON.stringify(document))), weight: 1 },
  );
}
