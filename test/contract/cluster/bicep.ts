import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';

/** Runs Bicep, which writes its linter's findings to stderr. */
export function bicep(command: 'build' | 'build-params', file: string) {
  const prefix = process.env.BICEP_PREFIX ?? '';
  const { stdout, stderr, status, error } = spawnSync(join(prefix, 'bin/bicep'), [command, file, '--stdout'], {
    encoding: 'utf8',
    env: {
      ...process.env,
      CONDA_PREFIX: prefix,
      DOTNET_ROOT: join(prefix, 'lib/dotnet'),
      DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    },
  });
  if (status !== 0) throw error ?? new Error(stderr);
  return { output: JSON.parse(stdout), warnings: stderr };
}

/** `files` is given the relative path to `infra`, as imports need it. */
export function inScratch<Result>(files: (infra: string) => Record<string, string>, use: (folder: string) => Result) {
  const folder = mkdtempSync(join(tmpdir(), 'joiner-bicep-'));
  try {
    const texts = files(relative(folder, resolve('infra')));
    for (const [name, text] of Object.entries(texts)) writeFileSync(join(folder, name), text);
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The values of Bicep expressions. A parameters file is the one place where Bicep evaluates them without Azure. */
export function evaluate(imports: Record<string, string>, expressions: Record<string, string>) {
  const lines = <T>(record: Record<string, T>, line: (key: string, value: T) => string) =>
    Object.entries(record)
      .map(([key, value]) => `${line(key, value)}\n`)
      .join('');
  const { output } = inScratch(
    (infra) => ({
      'values.bicep': 'param values object\noutput values object = values\n',
      'values.bicepparam': [
        "using 'values.bicep'",
        lines(imports, (name, file) => `import { ${name} } from '${infra}/modules/${file}'`),
        `param values = {\n${lines(expressions, (name, expression) => `${name}: ${expression}`)}}`,
      ].join('\n'),
    }),
    (folder) => bicep('build-params', join(folder, 'values.bicepparam')),
  );
  return JSON.parse(output.parametersJson).parameters.values.value;
}
