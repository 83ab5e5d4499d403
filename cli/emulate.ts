import { type Command, Option } from 'commander';
import { parsePort } from '../relay/command.js';
import type { CatalogFiles } from './catalog-files.js';

export interface EmulateOptions extends Pick<CatalogFiles, 'skus' | 'prices'> {
  readonly port?: number;
  readonly kubeconfig?: string;
  readonly tour?: boolean;
  readonly exit?: boolean;
}

const HELP = `
The API and the Event Grid topic take the key in JOINER_KEY; without one, a key is made and printed.
Everything listens on 127.0.0.1, and nothing reaches Azure.

Examples:
  joiner emulate --tour --exit    watch pending pods become nodes
  joiner emulate --port 8080      then use kubectl with the kubeconfig that it prints`;

export function addEmulateCommand(program: Command): void {
  program
    .command('emulate')
    .description('run the service on this machine, for an emulated AKS cluster named demo')
    .option(
      '--port <number>',
      'port of the HTTP API; 0 takes any free one (default: 7071, or 0 with --exit)',
      parsePort,
    )
    .option('--skus <file>', 'VM sizes, from `az vm list-skus` (default: the built-in sample)')
    .option('--prices <file>', 'prices, from the Retail Prices API (default: the built-in sample)')
    .addOption(
      new Option('--kubeconfig <file>', 'use a real control plane on this machine, and play its kubelets').conflicts([
        'tour',
        'exit',
      ]),
    )
    .option('--tour', 'show what Joiner does, on a sped-up clock')
    .addOption(new Option('--exit', 'stop after the tour').implies({ tour: true }))
    .addHelpText('after', HELP)
    .action(async (options: EmulateOptions) => {
      const { emulate } = await import('./emulate-run.js');
      await emulate(options);
    });
}
