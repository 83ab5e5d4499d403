import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readJsonFile } from '../../../cli/files.js';
import { readKubeconfig } from '../../../cli/live/kubeconfig.js';

const directory = mkdtempSync(join(tmpdir(), 'joiner-syntax-'));
afterAll(() => rmSync(directory, { recursive: true }));

function aFile(text: string): string {
  writeFileSync(join(directory, 'file'), text);
  return join(directory, 'file');
}

it.each([
  ['', 'is empty'],
  ['```json\n[]\n```\n', 'Markdown fence'],
  ['// exported\n[]', 'remove the comments'],
  ['{"Items":[]}\n{"Items":[]}\n', 'jq -s'],
  ['{\n  "Items": []\n}\n{\n  "Items": []\n}\n', 'jq -s'],
])('says of the JSON file %j: %s', async (text, cause) => {
  await expect(readJsonFile(aFile(text))).rejects.toThrow(cause);
});

it("names the line of a kubeconfig's fault, and quotes none of it", async () => {
  const path = aFile('users:\n\t- token: secret\n');
  await expect(readKubeconfig(path)).rejects.toMatchObject({ message: `${path}:2:1: not a valid kubeconfig` });
});
