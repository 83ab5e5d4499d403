import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { didYouMean, nearest, quote } from '../../shared/model/parse/suggest.js';
import { InputError } from '../exit.js';
import { likelyCause, placeOf, readText } from '../files.js';
import type { KubeconfigOptions } from '../options.js';

/**
 * The kubeconfig that kubectl would use. The library's own search is not: it lets the last file choose the context,
 * refuses a name that two files share, and with no file at all turns to localhost:8080.
 */
export async function findKubeconfig({ kubeconfig, context }: KubeconfigOptions): Promise<KubeConfig> {
  const paths = kubeconfig === undefined ? defaultPaths() : [kubeconfig];
  const files = await Promise.all(paths.map(readKubeconfig));
  const config = new KubeConfig();
  // A name is looked up from the front, so the first file that has it wins.
  config.loadFromOptions({
    clusters: files.flatMap(({ clusters }) => clusters),
    users: files.flatMap(({ users }) => users),
    contexts: files.flatMap(({ contexts }) => contexts),
    currentContext: context ?? files.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });
  const fault = faultOf(config);
  if (fault) throw new InputError(`${paths.join(', ')}: ${fault}`);
  return config;
}

function defaultPaths(): string[] {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const candidates = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const found = candidates.filter((path) => existsSync(path));
  if (found.length > 0) return found;
  throw new InputError(
    `no kubeconfig at ${candidates.join(', ')}; run \`az aks get-credentials\`, or give --kubeconfig`,
  );
}

/** Reads one kubeconfig, and makes the paths in it absolute. */
export async function readKubeconfig(path: string): Promise<KubeConfig> {
  const text = await readText(path);
  const config = new KubeConfig();
  try {
    if (text.trim()) config.loadFromString(text);
  } catch (error) {
    // The parser's message would quote the text, which holds secrets.
    throw new InputError(`${placeOf(error, path)}: not a valid kubeconfig${likelyCause(text)}`);
  }
  const directory = resolve(dirname(path));
  config.makePathsAbsolute(directory);
  for (const { exec } of config.users) {
    const isPath = typeof exec?.command === 'string' && basename(exec.command) !== exec.command;
    if (isPath) exec.command = resolve(directory, exec.command);
  }
  return config;
}

function faultOf(config: KubeConfig): string | undefined {
  const name = config.currentContext;
  if (!name) return 'there is no current context; give --context';
  const context = config.getContextObject(name);
  if (!context) {
    const known = config.contexts.map((each) => each.name);
    return `there is no context ${quote(name)}${didYouMean(nearest(name, known))}`;
  }
  if (!config.getCurrentCluster()) return `context ${quote(name)}: there is no cluster ${quote(context.cluster)}`;
  const user = config.getCurrentUser();
  if (!user) return `context ${quote(name)}: there is no user ${quote(context.user)}`;
  // Passing over it would act with other rights than the context names.
  return user.impersonateUser ? `user ${quote(user.name)}: impersonation (as) is not supported` : undefined;
}
