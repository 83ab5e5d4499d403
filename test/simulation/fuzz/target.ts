import assert from 'node:assert/strict';
import fc from 'fast-check';

/** What must hold for every input of one parser. An exception that `check` does not expect is a failure. */
export interface Target<Input = never> {
  readonly title: string;
  /** How many inputs `npm test` tries. */
  readonly runs: number;
  readonly input: fc.Arbitrary<Input>;
  check(input: Input): unknown;
}

export function target<Input>(
  title: string,
  runs: number,
  input: fc.Arbitrary<Input>,
  check: (input: Input) => unknown,
) {
  return { title, runs, input, check } as Target;
}

/** Throws with the smallest input that fails. */
export function fuzz({ input, check, runs }: Target, seed = 1): Promise<void> {
  const property = fc.asyncProperty(input, async (value) => void (await check(value)));
  return fc.assert(property, { seed, numRuns: runs });
}

/** Infinity stands for "never" in these. */
const ENDLESS = /\.(expireAfter|terminationGracePeriod|consolidateAfter)Ms$/;
/** Times before 1970, priorities, and -1 for no limit. */
const SIGNED = /(AtMs|\.priority|\.podMaxPids)$/;

/** No NaN, infinite or negative number, and nothing that was inherited from `Object`. */
export function assertSound(value: unknown, { signed = false } = {}, path = ''): void {
  if (typeof value === 'number') {
    const finite = Number.isFinite(value) || (value === Infinity && ENDLESS.test(path));
    if (!finite || (value < 0 && !signed && !SIGNED.test(path))) assert.fail(`${path} is ${value}`);
  } else if (typeof value === 'string') {
    assert.doesNotMatch(value, /\[native code\]|\[object Object\]/, `${path} is ${value.slice(0, 200)}`);
  } else if (typeof value === 'function' || value === Object.prototype) {
    assert.fail(`${path} is inherited`);
  } else if (typeof value === 'object' && value !== null) {
    for (const [key, child] of Object.entries(value)) assertSound(child, { signed }, `${path}.${key}`);
  }
}

/** The result, or nothing after a refusal of the planned class whose message has the planned form. */
export async function unlessRefused<Result>(
  parse: () => Result,
  planned: new (...args: never[]) => Error,
  form: RegExp,
): Promise<Result | undefined> {
  try {
    return await parse();
  } catch (error) {
    if (!(error instanceof planned)) throw error;
    assert.match(error.message, form);
    return undefined;
  }
}
