import type { Command } from 'commander';
import { type KubeconfigOptions, kubeconfigOptions, matching, outputOption } from '../options.js';

export const CLUSTER_ID =
  /^\/subscriptions\/([\da-f-]{36})\/resourceGroups\/([^/]+)\/providers\/Microsoft\.ContainerService\/managedClusters\/([^/]+)$/i;

export interface ReleaseOptions extends KubeconfigOptions {
  readonly installation?: string;
  readonly resourceId?: string;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly output: 'table' | 'json';
}

const HELP = `
Stop the function app first, or it will carry on. This command does not call it: it uses your
kubeconfig and your \`az login\`. It evicts no pod, and adds or deletes no VM. It is safe to run again.

Examples:
  joiner release --dry-run
  joiner release --context production --installation my-joiner --yes

Exit codes:
  0  nothing of Joiner's is left, or with --dry-run would be
  1  something is left or could not be read (the report says what), or you answered no
  2  bad input or usage
  3  an unexpected failure, such as a Kubernetes API that cannot be reached`;

export function addReleaseCommand(program: Command): void {
  const command = program
    .command('release')
    .description("take Joiner's finalizers, taints, cordons and ownership tags off a cluster, with the app down");
  for (const option of kubeconfigOptions()) command.addOption(option);
  command
    .option(
      '--installation <name>',
      "release only this installation's agent pools and Nodes; needed when the cluster has several",
      matching(/^[\w.-]{1,63}$/, "Give the value of the agent pools' tag joiner-installation."),
    )
    .option(
      '--resource-id <id>',
      'the AKS cluster, if it cannot be found from its Nodes',
      matching(CLUSTER_ID, 'Give the resource id that `az aks show --query id -o tsv` prints.'),
    )
    .option('--dry-run', 'show what would be removed, and change nothing')
    .option('-y, --yes', 'do not ask for confirmation')
    .addOption(outputOption())
    .addHelpText('after', HELP)
    .action(async (options: ReleaseOptions) => {
      const { runRelease } = await import('./run.js');
      await runRelease(options);
    });
}
