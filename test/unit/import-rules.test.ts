import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

function passesLint(file: string, code: string): boolean {
  const project = mkdtempSync(join(tmpdir(), 'joiner-lint-'));
  for (const needed of ['biome.json', '.gitignore', 'scripts'])
    cpSync(needed, join(project, needed), { recursive: true });
  mkdirSync(dirname(join(project, file)), { recursive: true });
  writeFileSync(join(project, file), code);
  const { status } = spawnSync(resolve('node_modules/.bin/biome'), ['lint', file], { cwd: project });
  rmSync(project, { recursive: true });
  return status === 0;
}

it.each([
  ['shared/azure/x.ts', "import '@azure/identity';", true],
  ['shared/azure/x.ts', "import '../../orchestrations/flow.js';", false],
  ['shared/scheduling/x.ts', "import '../model/storage.js';", true],
  ['shared/scheduling/x.ts', "import '../storage/store.js';", false],
  ['shared/model/x.ts', "import '@azure/identity';", false],
  ['shared/catalog/x.ts', 'export const now = Date.now();', false],
  ['orchestrations/x/orchestrator.ts', "import '../../shared/kubernetes/api.js';", false],
  ['orchestrations/x/orchestrator.ts', 'export const chance = Math.random();', false],
  ['functions/x.ts', "import '../emulator/world.js';", false],
  ['emulator/x.ts', "import '../cli/files.js';", false],
])('the linter, in %s, on `%s` answers %s', (file, code, passes) => {
  expect(passesLint(file, code)).toBe(passes);
});
