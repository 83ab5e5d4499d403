import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** Installs packages of conda-forge once, and returns where they are. */
export function installOnce(name, packages) {
  const prefix = join(homedir(), '.cache', 'joiner', name);
  const marker = join(prefix, 'installed');
  if (existsSync(marker)) return prefix;
  try {
    execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages], {
      stdio: 'inherit',
    });
  } catch (cause) {
    throw new Error(`The cluster tests install ${name} with micromamba, which must be on the PATH.`, { cause });
  }
  writeFileSync(marker, '');
  return prefix;
}
