import { readFileSync } from 'node:fs';
import { partsOf } from './arm.js';
import type { Cluster } from './setup.js';
import { type Shell, withScratchFile } from './shell.js';

/** Runs `joiner release` on a cluster, without touching the user's kubeconfig. Throws if anything is or would be left. */
export function release(shell: Shell, { resourceId }: Cluster, app: string, how: '--dry-run' | '--yes'): void {
  const { subscription, group, name } = partsOf(resourceId);
  withScratchFile((kubeconfig) => {
    shell.run('az', [
      ...['aks', 'get-credentials', '--subscription', subscription, '--resource-group', group, '--name', name],
      ...['--file', kubeconfig],
    ]);
    // With Entra integration, the file would otherwise ask for a device code.
    if (readFileSync(kubeconfig, 'utf8').includes('kubelogin'))
      shell.run('kubelogin', ['convert-kubeconfig', '--login', 'azurecli', '--kubeconfig', kubeconfig]);
    const target = ['--kubeconfig', kubeconfig, '--resource-id', resourceId, '--installation', app];
    shell.say(shell.run(process.execPath, ['dist/cli/joiner.js', 'release', ...target, how]));
  });
}
