import { fileURLToPath } from 'node:url';
import { expect, it } from '@jest/globals';
import { RULES } from './sabotage/rules.js';
import { answers, sabotagedSources } from './sabotage/substitution.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

it('can still break every rule in the product as it is', async () => {
  const code = [...(await sabotagedSources(ROOT, RULES)).values()].join();
  expect(RULES.filter(({ name }) => !code.includes(`brokenRule === "${name}"`))).toEqual([]);
});

it('names the rule whose substitution no longer matches', async () => {
  const rule = { name: 'Modes', substitutions: [answers('shared/state/modes.ts', 'renamed', 'undefined')] };
  await expect(sabotagedSources(ROOT, [rule])).rejects.toThrow('Rule "Modes": shared/state/modes.ts has 0 matches');
});
