import { mkdirSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { InputError } from '../../../cli/exit.js';
import { readManifests } from '../../../cli/plan/manifests.js';
import { aPod } from '../../support/objects.js';

const root = mkdtempSync(join(tmpdir(), 'joiner-'));
afterAll(() => rmSync(root, { recursive: true }));

function save(name, content) {
  const path = join(root, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

async function read(path, warnings: string[] = []) {
  return (await readManifests([path], (warning) => warnings.push(warning))).map(({ body }) => body);
}

const shop = readFileSync('examples/shop.yaml', 'utf8');

it.each([
  ['CRLF', shop.replaceAll('\n', '\r\n')],
  ['a byte-order mark', `\uFEFF${shop}`],
  ['UTF-16', Buffer.from(`\uFEFF${shop}`, 'utf16le')],
  ['empty documents', `---\n# Source: empty.yaml\n---\n${shop}\n---\n`],
])('reads a file with %s as it reads a clean one', async (_, content) => {
  expect(await read(save('variant.yaml', content))).toEqual(await read('examples/shop.yaml'));
});

it.each([
  ['a List', { apiVersion: 'v1', kind: 'List', items: [aPod()] }],
  ['a PodList', { apiVersion: 'v1', kind: 'PodList', items: [{ metadata: aPod().metadata, spec: aPod().spec }] }],
  ['an array', [aPod()]],
])('opens %s', async (_, list) => {
  expect(await read(save('list.json', JSON.stringify(list)))).toEqual([aPod()]);
});

it('follows anchors and merge keys, and leaves dates as text', async () => {
  const text = 'apiVersion: v1\nkind: Pod\na: &a { day: 2025-01-31 }\nb: { <<: *a, n: 1 }';
  expect(await read(save('merge.yaml', text))).toMatchObject([{ b: { day: '2025-01-31', n: 1 } }]);
});

it('reads a directory with its subdirectories, and says what it skips', async () => {
  save('tree/deep/pod.json', JSON.stringify(aPod()));
  save('tree/values.yaml', 'replicas: 3');
  save('tree/notes.txt', '{{');
  save('tree/.git/x.yaml', '{{');
  const warnings = [];
  expect(await read(join(root, 'tree'), warnings)).toEqual([aPod()]);
  expect(warnings).toEqual([expect.stringMatching(/values.yaml.*skipped/)]);
});

const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join('\n');

it.each([
  ['broken YAML', 'kind: Pod\n  spec: [', /bad.yaml:2:\d+: not valid YAML/],
  ['a missing separator', 'kind: Pod\nkind: Pod', /bad.yaml:2:1: this key is repeated/],
  ['an unrendered chart', 'kind: Pod\n{{- if .Values.on }}\na: 1', /helm template/],
  ['a non-breaking space', 'kind:\u00A0Pod\nspec: {}', /non-breaking spaces/],
  ['a Markdown fence', '```yaml\nkind: Pod\n```', /Markdown fence/],
  ['an alias bomb', `a0: &a0 [x]\n${bomb}`, /aliases expand/],
  ['an alias that holds itself', 'a: &a [*a]', /nested deeper/],
  ['deep JSON', '['.repeat(50_000) + ']'.repeat(50_000), /nested deeper/],
  ['deep YAML', `a: ${'['.repeat(50_000)}`, /nesting/],
  [
    'an object with no kind',
    'apiVersion: v1\nKind: Pod\nmetadata: { name: web }',
    /\(web\): kind: is required, but found "Kind"/,
  ],
  ['prose', 'hello', /expected a Kubernetes object/],
  ['an empty file', '', /no Kubernetes objects/],
])('refuses %s', async (_, content, message) => {
  const error = await read(save('bad.yaml', content)).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

it('refuses an oversized file', async () => {
  const path = save('huge.yaml', '');
  truncateSync(path, 401 * 2 ** 20);
  await expect(read(path)).rejects.toThrow(/huge.yaml: the input is larger than the limit of 400 MiB/);
});
