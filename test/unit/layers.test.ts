import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';

/** The folders of shared/, lowest first. `.` stands for the files at its top. */
const LAYERS =
  'model catalog scheduling api . storage telemetry azure kubernetes state images provider provisioning disruption upgrade migration reporting'.split(
    ' ',
  );

const files = readdirSync('shared', { recursive: true, encoding: 'utf8' })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => file.endsWith('.ts'));
const layerOf = (file: string) => LAYERS.indexOf(file.includes('/') ? file.split('/')[0] : '.');

it('has a layer for each folder of shared/', () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
});

it('imports only from the same or a lower layer, so that folders form no cycle', () => {
  const upward = files.flatMap((file) =>
    ts
      .preProcessFile(readFileSync(`shared/${file}`, 'utf8'))
      .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
      .map(({ fileName }) => posix.join(posix.dirname(file), fileName))
      .filter((target) => layerOf(target) > layerOf(file))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});
