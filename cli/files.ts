import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { messageOf } from '../shared/model/errors.js';
import { MIB } from '../shared/model/resources.js';
import { InputError } from './exit.js';

export const STDIN = '-';
export const INPUT_MIB_MAX = 400;
const LIKELY_CAUSES: readonly [RegExp, string][] = [
  [/^```/m, 'remove the Markdown fence (```) around it'],
  [/[:\n]\u00A0/, 'it holds non-breaking spaces, as text copied from a web page may'],
  [/\{\{-? ?[.a-z]/, 'if this is a Helm chart, render it with `helm template` first'],
  [/^[ \t]*\/\//m, 'remove the comments that start with //'],
  [/^(\{.*)?\}\r?\n?\{/m, 'join several JSON documents into one with `jq -s .`'],
];

export function displayName(path: string): string {
  return path === STDIN ? 'stdin' : path;
}

/** Reads a file, or standard input for `-`, as UTF-8 or as its byte-order mark says. */
export async function readText(path: string, bytesMax = INPUT_MIB_MAX * MIB): Promise<string> {
  const tooLarge = new InputError(`${displayName(path)}: the input is larger than the limit of ${INPUT_MIB_MAX} MiB`);
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    if (path !== STDIN && (await stat(path)).size > bytesMax) throw tooLarge;
    for await (const chunk of path === STDIN ? process.stdin : createReadStream(path, { highWaterMark: MIB })) {
      bytes += chunk.length;
      if (bytes > bytesMax) throw tooLarge;
      chunks.push(chunk);
    }
  } catch (error) {
    throw asInputError(path, error);
  }
  return legacyHookDecode(Buffer.concat(chunks), 'utf-8');
}

export async function readJsonFile(path: string): Promise<unknown> {
  const text = await readText(path);
  if (!text.trim()) throw new InputError(`${displayName(path)}: is empty; did the command that wrote it fail?`);
  try {
    return JSON.parse(text);
  } catch (error) {
    const cause = messageOf(error).replace(/\s+/g, ' ');
    throw new InputError(`${displayName(path)}: not valid JSON: ${cause}${likelyCause(text)}`);
  }
}

/** Words a failure of the file system for the user; any other error stays as it is. */
export function asInputError(path: string, error: unknown): unknown {
  const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
  return cause ? new InputError(`${displayName(path)}: ${cause}`) : error;
}

/** The end of a message about a text that could not be parsed. It quotes none of the text. */
export function likelyCause(text: string): string {
  const cause = LIKELY_CAUSES.find(([sign]) => sign.test(text))?.[1];
  return cause ? `; ${cause}` : '';
}

/** `file:line:column`, where the YAML parser's error has a place. */
export function placeOf(error: unknown, file: string): string {
  const { mark } = error as { mark?: { line: number; column: number } };
  return mark ? `${file}:${mark.line + 1}:${mark.column + 1}` : file;
}
