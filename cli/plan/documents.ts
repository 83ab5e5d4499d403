import yaml from 'js-yaml';
import { InputError } from '../exit.js';
import { likelyCause, placeOf } from '../files.js';

const DEPTH_MAX = 100;
/** Aliases may multiply a file this many times, on top of an allowance for small files. */
const EXPANSION_MAX = 10;
const EXPANSION_ALLOWANCE_CHARS = 4_000_000;
const CHARS_PER_VALUE = 8;

/** The documents of a YAML or JSON text, each safe to walk. */
export function parseDocuments(text: string, file: string): unknown[] {
  const documents = parseJson(text) ?? parseYaml(text, file);
  refuseOversized(documents, text.length * EXPANSION_MAX + EXPANSION_ALLOWANCE_CHARS, file);
  return documents;
}

/** JSON is also YAML, but a large dump parses many times faster this way. */
function parseJson(text: string): unknown[] | undefined {
  try {
    return [JSON.parse(text)];
  } catch {
    return undefined;
  }
}

// Dates stay text, as in Kubernetes.
const schema = yaml.CORE_SCHEMA.extend({
  implicit: [(yaml as unknown as { types: { merge: yaml.Type } }).types.merge],
});

function parseYaml(text: string, file: string): unknown[] {
  const options = { schema, maxDepth: DEPTH_MAX, maxTotalMergeKeys: 100_000 + text.length };
  try {
    return yaml.loadAll(text, null, options);
  } catch (error) {
    const { reason, message } = error as yaml.YAMLException;
    const place = placeOf(error, file);
    if (reason === 'duplicated mapping key')
      throw new InputError(`${place}: this key is repeated; remove one, or put "---" between two objects`);
    throw new InputError(`${place}: not valid YAML or JSON: ${(reason ?? message).slice(0, 200)}${likelyCause(text)}`);
  }
}

/** Limits size and depth with aliases expanded: an alias is free to parse, but every reader pays for each copy. */
function refuseOversized(documents: readonly unknown[], charsMax: number, file: string): void {
  let chars = 0;
  function visit(value: unknown, depth: number): void {
    chars += CHARS_PER_VALUE + (typeof value === 'string' ? value.length : 0);
    if (chars > charsMax)
      throw new InputError(`${file}: YAML aliases expand it past the limit of ${EXPANSION_MAX} times its size`);
    if (typeof value !== 'object' || value === null) return;
    if (depth > DEPTH_MAX)
      throw new InputError(`${file}: nested deeper than the limit of ${DEPTH_MAX} levels, or an alias holds itself`);
    if (Array.isArray(value)) for (const item of value) visit(item, depth + 1);
    else {
      for (const key of Object.keys(value)) {
        chars += key.length;
        visit((value as Record<string, unknown>)[key], depth + 1);
      }
    }
  }
  visit(documents, 0);
}
