// Module hooks that load TypeScript. Tests run without jest's sandbox, so a worker loads the app and its SDKs once.
import { readFile } from 'node:fs/promises';
import { transform } from 'esbuild';

const TESTS = new URL('../..', import.meta.url).href;
const GLOBALS = new URL('globals.js', import.meta.url).href;

export async function resolve(specifier, context, next) {
  const parent = context.parentURL && new URL(context.parentURL);
  if (specifier === '@jest/globals') return next(GLOBALS + parent.search);
  if (!parent?.pathname.endsWith('.ts') || !specifier.startsWith('.')) return next(specifier);
  const found = await next(specifier.replace(/\.js$/, '.ts')).catch(() => next(specifier));
  // The runner gives each test file a query. Passing it on gives the file its own helpers, with their hooks.
  return found.url.startsWith(TESTS) ? { ...found, url: found.url + parent.search } : found;
}

export async function load(url, _context, next) {
  const file = new URL(url);
  if (!file.pathname.endsWith('.ts')) return next(url);
  const { code } = await transform(await readFile(file), {
    loader: 'ts',
    target: 'node20.19',
    sourcefile: file.pathname,
    sourcemap: 'inline',
    sourcesContent: false,
    banner: file.pathname.endsWith('.test.ts') ? "import '@jest/globals';" : '',
  });
  return { format: 'module', source: code, shortCircuit: true };
}
