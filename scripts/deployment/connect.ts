import { writeFileSync } from 'node:fs';
import { z } from 'zod';
import { API, get, same, scopesOf } from './arm.js';
import { ownGroupId, readSetup, type Setup } from './setup.js';
import { type Shell, withScratchFile } from './shell.js';
import { listTopics } from './topics.js';

const DEPLOYMENT = 'clusters';
const OUTPUTS = z.object({
  properties: z.object({ outputs: z.object({ relayClientIds: z.object({ value: z.array(z.unknown()) }) }) }),
});

/** Deploys infra/clusters.bicep: the app's roles on its clusters, and their events. */
export function connect(shell: Shell): void {
  const setup = readSetup(shell.env);
  const values = Object.entries({ ...setup, sharedTopics: findSharedTopics(shell, setup) });
  const parameters = Object.fromEntries(values.map(([name, value]) => [name, { value }]));

  shell.say(`Connecting Joiner to ${setup.clusters.map(({ name }) => name).join(', ')}`);
  withScratchFile((file) => {
    writeFileSync(file, JSON.stringify({ parameters }));
    shell.run('az', [
      ...['deployment', 'group', 'create', '--name', DEPLOYMENT, '--mode', 'Incremental'],
      ...['--subscription', setup.delivery.subscriptionId, '--resource-group', setup.delivery.group],
      ...['--template-file', 'infra/clusters.bicep', '--parameters', `@${file}`, '--output', 'none'],
    ]);
  });

  const url = `${ownGroupId(setup)}/providers/Microsoft.Resources/deployments/${DEPLOYMENT}?api-version=${API.resources}`;
  const relays = get(shell, url, OUTPUTS)?.properties.outputs.relayClientIds.value ?? [];
  // azd takes the environment from AZURE_ENV_NAME, which it sets for its hooks.
  shell.run('azd', ['env', 'set', 'RELAY_CLIENT_IDS', JSON.stringify(relays)]);
}

/** Finds others' system topics on Joiner's sources. Azure would refuse a second one, so Joiner subscribes to these. */
function findSharedTopics(shell: Shell, { clusters, vmTopics, delivery }: Setup) {
  const ids = clusters.map(({ resourceId }) => resourceId);
  const subscriptions = scopesOf(ids, 'subscription');
  const wanted = [
    ...subscriptions.flatMap((source) => vmTopics.map((kind) => ({ source, kind }))),
    ...clusters
      .filter(({ systemTopic }) => systemTopic !== false)
      .map(({ resourceId }) => ({ source: resourceId, kind: 'ManagedClusters' })),
  ];
  return subscriptions
    .flatMap((subscription) => listTopics(shell, subscription, delivery.installation))
    .filter(
      (topic) => !topic.isOwn && wanted.some(({ source, kind }) => kind === topic.kind && same(source, topic.source)),
    )
    .map(({ id, source, kind }) => ({ id, source, kind }));
}
