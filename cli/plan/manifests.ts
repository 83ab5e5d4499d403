import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { SourcedObject } from '../../shared/model/parse/cluster.js';
import { isRecord } from '../../shared/model/parse/fields.js';
import { textAt } from '../../shared/model/parse/reader.js';
import { didYouMean, nearest, quote } from '../../shared/model/parse/suggest.js';
import { MIB } from '../../shared/model/resources.js';
import { abridged } from '../../shared/model/text.js';
import { InputError } from '../exit.js';
import { asInputError, displayName, INPUT_MIB_MAX, readText, STDIN } from '../files.js';
import { parseDocuments } from './documents.js';

/** Every Kubernetes object in these files and directories, with lists opened. */
export async function readManifests(
  paths: readonly string[],
  warn: (warning: string) => void,
): Promise<SourcedObject[]> {
  const objects: SourcedObject[] = [];
  let bytesLeft = INPUT_MIB_MAX * MIB;
  let sawManifest = false;
  for (const path of new Set((await Promise.all(paths.map(filesAt))).flat())) {
    const file = displayName(path);
    const text = await readText(path, bytesLeft);
    bytesLeft -= Buffer.byteLength(text);
    for (const [index, document] of parseDocuments(text, file).entries()) {
      if (document === null || document === undefined) continue;
      const place = `${file}: document ${index + 1}`;
      if (isOtherYaml(document)) warn(`${place}: is not a Kubernetes object, and is skipped`);
      else {
        sawManifest = true;
        for (const body of objectsIn(document, place)) objects.push({ body, file });
      }
    }
  }
  if (!sawManifest) throw new InputError(`${abridged(paths.map(displayName), 5)}: no Kubernetes objects found`);
  return objects;
}

async function filesAt(path: string): Promise<string[]> {
  try {
    return path !== STDIN && (await stat(path)).isDirectory() ? await filesUnder(path) : [path];
  } catch (error) {
    throw asInputError(path, error);
  }
}

async function filesUnder(directory: string): Promise<string[]> {
  const files: string[][] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    if (entry.isDirectory()) files.push(await filesUnder(join(directory, entry.name)));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push([join(directory, entry.name)]);
  }
  return files.flat().sort();
}

/** Whether it is YAML of another kind, such as a chart's values, which lie beside manifests. */
function isOtherYaml(document: unknown): boolean {
  return isRecord(document) && !['kind', 'metadata', 'spec', 'items'].some((key) => key in document);
}

function* objectsIn(
  value: unknown,
  place: string,
  implied?: { apiVersion: unknown; kind: string },
): Generator<unknown> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* objectsIn(item, `${place}, item ${index + 1}`, implied);
    return;
  }
  if (!isRecord(value)) throw new InputError(`${place}: expected a Kubernetes object, found ${quote(value)}`);

  const body: Record<string, unknown> = implied ? { ...implied, ...value } : value;
  const kind = required(body, 'kind', place);
  if (kind.endsWith('List') && 'items' in body) {
    // The API server leaves the kind off the items of a PodList and the like.
    const ofItems = kind === 'List' ? undefined : { apiVersion: body.apiVersion, kind: kind.slice(0, -'List'.length) };
    yield* objectsIn(body.items ?? [], place, ofItems);
  } else {
    required(body, 'apiVersion', place);
    yield body;
  }
}

function required(body: Record<string, unknown>, key: string, place: string): string {
  const value = textAt(body, key);
  if (value) return value;
  const name = textAt(body.metadata, 'name');
  const misspelt = nearest(
    key,
    Object.keys(body).filter((other) => other !== key),
  );
  const hint = misspelt ? `, but found ${quote(misspelt)}${didYouMean(key)}` : '';
  throw new InputError(`${place}${name ? ` (${name})` : ''}: ${key}: is required${hint}`);
}
