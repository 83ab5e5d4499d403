import { messageOf } from '../../shared/model/errors.js';
import { API, get, RESOURCE, resourcesIn, same } from './arm.js';
import { findLeftovers, type Leftover } from './leftovers.js';
import { refuseForeignResources } from './own-group.js';
import { release } from './release.js';
import { type Cluster, ownGroupId, readSetup, type Setup } from './setup.js';
import type { Shell } from './shell.js';

/** Takes Joiner off its clusters, before azd deletes its group. A failure stops azd, and a repeat carries on. */
export async function disconnect(shell: Shell): Promise<void> {
  const setup = readSetup(shell.env);
  const app = setup.delivery.installation;
  const appId = `${ownGroupId(setup)}/providers/Microsoft.Web/sites/${app}`;
  const contents = resourcesIn(shell, ownGroupId(setup));
  refuseForeignResources(contents, app, setup.delivery.group);

  const clusters = clustersToRelease(shell, setup);
  for (const cluster of clusters) simulateRelease(shell, cluster, app);
  for (const leftover of findLeftovers(shell, setup)) shell.say(describe(leftover));
  await confirm(shell, app);

  // A running app would put its finalizers back.
  if (contents.some(({ id }) => same(id, appId))) shell.run('az', ['functionapp', 'stop', '--ids', appId]);
  try {
    for (const cluster of clusters) {
      shell.say(`Releasing ${cluster.name}. AKS may take some minutes to update its agent pools.`);
      release(shell, cluster, app, '--yes');
    }
    // Found again, because the app may have taken a snapshot before it stopped.
    for (const leftover of findLeftovers(shell, setup)) {
      shell.say(describe(leftover));
      if (leftover.kind === 'Delete') shell.run('az', leftover.args);
    }
  } catch (error) {
    throw new Error(`${messageOf(error)}\nJoiner is stopped, and adds no nodes. Run \`azd down\` again to finish.`);
  }
}

/** The clusters that still exist, less those in SKIP_RELEASE. */
function clustersToRelease(shell: Shell, { clusters }: Setup): Cluster[] {
  const skipped = shell.env.SKIP_RELEASE?.split(/[\s,]+/).filter(Boolean) ?? [];
  const unknown = skipped.find((name) => !clusters.some((cluster) => cluster.name === name));
  if (unknown) throw new Error(`SKIP_RELEASE: no cluster is named ${unknown}`);
  if (skipped.length > 0) shell.say(`Joiner's finalizers and tags stay on ${skipped.join(', ')}`);
  return clusters.filter(
    ({ name, resourceId }) => !skipped.includes(name) && get(shell, `${resourceId}?api-version=${API.aks}`, RESOURCE),
  );
}

function simulateRelease(shell: Shell, cluster: Cluster, app: string): void {
  try {
    release(shell, cluster, app, '--dry-run');
  } catch (error) {
    const advice = `Try again, or set SKIP_RELEASE=${cluster.name} and run \`joiner release\` there afterwards.`;
    throw new Error(`${messageOf(error)}\nNothing was changed, because ${cluster.name} cannot be released. ${advice}`);
  }
}

/** azd asks only after this hook, which is too late. */
async function confirm({ env, ask }: Shell, app: string): Promise<void> {
  const question = `Joiner's agent pools will stay at their size, and nothing will add nodes. Type ${app} to uninstall: `;
  const answer = env.CONFIRM_UNINSTALL || (await ask?.(question));
  if (answer?.trim() !== app)
    throw new Error(`Not confirmed, so nothing was changed. Without a terminal, set CONFIRM_UNINSTALL=${app}.`);
}

function describe(leftover: Leftover): string {
  return leftover.kind === 'Delete' ? `Delete ${leftover.id}` : `Keep ${leftover.id}: ${leftover.reason}`;
}
