import { readFileSync } from 'node:fs';
import { REFERENCE, withFreshBlocks } from '../../scripts/write-reference.js';

it('has a reference that agrees with the code (`npm run docs` rewrites it)', () => {
  const page = readFileSync(REFERENCE, 'utf8').replaceAll('\r\n', '\n');

  expect(page).toBe(withFreshBlocks(page));
});
