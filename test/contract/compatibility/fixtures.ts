import { readdirSync, readFileSync } from 'node:fs';

export const FIXTURES = 'test/contract/compatibility/fixtures';

const FILES = readdirSync(FIXTURES, { recursive: true, encoding: 'utf8' })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => file.endsWith('.jsonl'));

/** Every sample of this file or folder, in every release's set. `title` says where it is. */
export function fixtures(name: string) {
  return FILES.filter((file) => file.slice(file.indexOf('/') + 1).startsWith(name)).flatMap((file) =>
    readFileSync(`${FIXTURES}/${file}`, 'utf8')
      .trim()
      .split('\n')
      .map((line, index) => ({ title: `${file}:${index + 1}`, sample: JSON.parse(line) })),
  );
}

export function samplesOf(name: string) {
  return fixtures(name).map(({ sample }) => sample);
}
