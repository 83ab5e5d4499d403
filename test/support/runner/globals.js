// Stands for `@jest/globals`, and is loaded anew for each test file.
export const { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } = globalThis;

// The runner has no time limit of its own.
const { clearTimeout, setTimeout } = globalThis; // Before a test can fake them.
const minutesMax = expect.getState().testPath.includes('cluster') ? 30 : 10;
let deadline;

beforeEach(() => {
  deadline = setTimeout(() => {
    throw new Error(`"${expect.getState().currentTestName}" took over ${minutesMax} minutes`);
  }, minutesMax * 60_000);
});
afterEach(() => clearTimeout(deadline));
