import { spawnSync } from 'node:child_process';

export const JOINER = 'dist/cli/joiner.js';

export function joiner(args, objects: unknown[] = []) {
  return spawnSync(process.execPath, [JOINER, ...args], {
    input: JSON.stringify(objects),
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
}

export function plan(objects, ...flags) {
  const { status, stdout } = joiner(['plan', '-f', '-', '-o', 'json', ...flags], objects);
  return { status, ...JSON.parse(stdout) };
}
