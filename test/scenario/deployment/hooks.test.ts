import { spawnSync } from 'node:child_process';
import { connect } from '../../../scripts/deployment/connect.js';
import { disconnect } from '../../../scripts/deployment/disconnect.js';
import { checkOldGroup } from '../../../scripts/deployment/own-group.js';
import { runProgram } from '../../../scripts/deployment/shell.js';
import { APP, AWAY, HOME, mockShell, OWN_GROUP, PROD, SETUP, TEST } from './mock-az.js';

const OTHER_APP = 'joiner-nopqrstuvwxyz';
const HEALTH = 'Microsoft.ResourceNotifications.HealthResources';
const AKS = 'Microsoft.ContainerService.ManagedClusters';
const PROD_GROUP = `${HOME}/resourceGroups/Prod`;
const EVENTS_GROUP = `${HOME}/resourceGroups/${APP}-events`;

const idIn = (scope: string, path: string) => `${scope}/providers/Microsoft.${path}`;
const topicId = (group: string, name: string) => idIn(group, `EventGrid/systemTopics/${name}`);
const topic = (id: string, source: string, topicType: string, ...subscribers: string[]) => ({
  [id]: { properties: { source, topicType } },
  ...Object.fromEntries(subscribers.map((name) => [`${id}/eventSubscriptions/${name}`, {}])),
});
const role = (name: string, roleName: string, assignable: string, scope: string, principalId = SETUP.principalId) => ({
  [idIn(assignable, `Authorization/roleDefinitions/${name}`)]: {
    properties: { roleName, assignableScopes: [assignable] },
  },
  [idIn(scope, `Authorization/roleAssignments/${name}`)]: {
    properties: { roleDefinitionId: idIn(HOME, `Authorization/roleDefinitions/${name}`), principalId, scope },
  },
});
const snapshot = (name: string, owner: string) => ({
  [idIn(PROD_GROUP, `ContainerService/snapshots/${name}`)]: { tags: { 'joiner-installation': owner } },
});

const SHARED_TOPIC = topicId(`${AWAY}/resourceGroups/monitoring`, 'health');
const FORMER_GROUP = `${HOME}/resourceGroups/former`;
const PINNED = idIn(PROD_GROUP, 'ContainerService/snapshots/pinned');
/** What uninstalling leaves: others' resources, a snapshot in use, and the group that azd deletes. */
const STAYS = {
  [PROD_GROUP]: {},
  [PROD]: { properties: { agentPoolProfiles: [{}, { creationData: { sourceResourceId: PINNED.toLowerCase() } }] } },
  [TEST]: { properties: {} },
  ...topic(SHARED_TOPIC, AWAY, HEALTH.toLowerCase(), 'pager', 'joiner'),
  ...role('other', `${OTHER_APP} on cluster x`, PROD_GROUP, PROD, 'other-principal'),
  ...role('theirs', 'Secret reader', HOME, PROD_GROUP),
  ...snapshot('pinned', APP),
  ...snapshot('other', OTHER_APP),
  [idIn(PROD_GROUP, `Insights/metricAlerts/${OTHER_APP}-prod-dead-events`)]: {},
  [idIn(OWN_GROUP, `Web/sites/${APP}`)]: {},
  [idIn(OWN_GROUP, `Storage/storageAccounts/${APP.replace('-', '0')}dead`)]: {},
  [idIn(OWN_GROUP, `Insights/metricAlerts/${APP}-dead-events`)]: {},
  [idIn(OWN_GROUP, 'Insights/actionGroups/Application Insights Smart Detection')]: {},
};
const OWN_HEALTH_TOPIC = topicId(EVENTS_GROUP, `${APP}-HealthResources`);
const INSTALLED = {
  ...STAYS,
  [EVENTS_GROUP]: {},
  ...topic(OWN_HEALTH_TOPIC, HOME, HEALTH, 'joiner'),
  ...topic(topicId(PROD_GROUP, `${APP}-prod`), PROD, AKS, 'joiner'),
  [`${SHARED_TOPIC}/eventSubscriptions/${APP}`]: {},
  [idIn(EVENTS_GROUP, `Insights/metricAlerts/${APP}-HealthResources-dead-events`)]: {},
  [idIn(PROD_GROUP, `Insights/metricAlerts/${APP}-prod-dead-events`)]: {},
  ...role('cluster', `${APP} on cluster x`, PROD_GROUP, PROD),
  ...role('subscription', `${APP} in subscription x`, AWAY, AWAY),
  ...role('former', `${APP} on snapshots y`, FORMER_GROUP, FORMER_GROUP),
  ...snapshot('approved', APP),
};

describe('after azd provision', () => {
  const sharedTopicsOf = (resources, setup = SETUP) => {
    const shell = mockShell(resources, { setup });
    connect(shell);
    return shell.deployed.parameters.sharedTopics.value;
  };

  it("the clusters' template is deployed from Joiner's own group, and the relays' ids are stored", () => {
    const shell = mockShell({});
    connect(shell);

    expect(shell.deployed.args.join(' ')).toMatch(new RegExp(`--mode Incremental .* --resource-group rg-${APP} `));
    expect(shell.deployed.parameters).toMatchObject({
      clusters: { value: SETUP.clusters },
      sharedTopics: { value: [] },
    });
    expect(JSON.parse(shell.env.RELAY_CLIENT_IDS)).toEqual([{ cluster: 'prod', clientId: 'relay' }]);
  });

  it("others' topics on Joiner's sources are shared, and its own are not", () => {
    const theirs = topicId(`${AWAY}/resourceGroups/test`, 'aks');
    const unlisted = topic(topicId(PROD_GROUP, 'unlisted'), `${PROD}2`, AKS);

    expect(sharedTopicsOf({ ...INSTALLED, ...unlisted, ...topic(theirs, TEST.toUpperCase(), AKS) })).toEqual([
      { id: SHARED_TOPIC, source: AWAY, kind: 'HealthResources' },
      { id: theirs, source: TEST.toUpperCase(), kind: 'ManagedClusters' },
    ]);
  });

  it('a topic that is turned off is not shared', () => {
    const setup = { ...SETUP, vmTopics: [], clusters: [{ name: 'test', resourceId: TEST, systemTopic: false }] };

    expect(
      sharedTopicsOf({ ...STAYS, ...topic(topicId(`${AWAY}/resourceGroups/test`, 'aks'), TEST, AKS) }, setup),
    ).toEqual([]);
  });
});

describe('before azd down', () => {
  it('the app stops, each cluster is released, and then exactly what Joiner put beside them is deleted', async () => {
    const shell = mockShell(INSTALLED, { answer: APP });
    await disconnect(shell);

    expect([...new Set(shell.writes)]).toEqual(['stop', `release ${APP} ${PROD}`, `release ${APP} ${TEST}`, 'delete']);
    expect(shell.ids()).toEqual(Object.keys(STAYS));
    expect(shell.said).toContain(`Keep ${PINNED}: an agent pool was made from it`);
  });

  it.each([
    ["another's subscription to its topic", `${OWN_HEALTH_TOPIC}/eventSubscriptions/pager`],
    ["another's resource in its group of topics", idIn(EVENTS_GROUP, 'KeyVault/vaults/keys')],
  ])('%s survives', async (_, id) => {
    const shell = mockShell({ ...INSTALLED, [id]: {} }, { env: { CONFIRM_UNINSTALL: APP } });
    await disconnect(shell);

    expect(shell.ids()).toContain(id);
    expect(shell.ids()).not.toContain(`${OWN_HEALTH_TOPIC}/eventSubscriptions/joiner`);
  });

  const shortName = { ...SETUP, delivery: { ...SETUP.delivery, installation: 'joiner' } };
  it.each([
    { when: 'nobody can answer', options: { answer: undefined }, error: /CONFIRM_UNINSTALL=joiner-/ },
    { when: 'the answer is not the name', options: { answer: 'y' }, error: /Not confirmed/ },
    { when: 'another app is confirmed', options: { env: { CONFIRM_UNINSTALL: OTHER_APP } }, error: /Not confirmed/ },
    { when: 'an older release was deployed', options: { env: { CLUSTER_SETUP: undefined } }, error: /azd up/ },
    { when: "the name would match others' resources", options: { setup: shortName }, error: /installation/ },
    { when: 'an unknown cluster is skipped', options: { env: { SKIP_RELEASE: 'prd' } }, error: /named prd/ },
    {
      when: 'its group holds a cluster',
      extra: idIn(OWN_GROUP, 'ContainerService/managedClusters/a'),
      error: /move them/,
    },
    { when: 'a cluster cannot be released', fails: `${TEST} --installation`, error: /SKIP_RELEASE=test/ },
    { when: 'a subscription is hidden', fails: `${TEST}?`, error: /SubscriptionNotFound/ },
  ])('nothing changes when $when', async ({ options, extra, fails, error }) => {
    const shell = mockShell({ ...INSTALLED, ...(extra && { [extra]: {} }) }, { answer: APP, ...options });
    shell.failure = (command) => fails && command.includes(fails) && '{"code":"SubscriptionNotFound"}';

    await expect(disconnect(shell)).rejects.toThrow(error);
    expect(shell.writes).toEqual([]);
  });

  it('a cluster that is gone or skipped is not released', async () => {
    const { [TEST]: _, ...resources } = INSTALLED;
    const shell = mockShell(resources, { answer: APP, env: { SKIP_RELEASE: 'prod' } });
    await disconnect(shell);

    expect([...new Set(shell.writes)]).toEqual(['stop', 'delete']);
  });

  it.each([`${APP} --yes`, 'group delete', 'roleDefinitions/cluster'])(
    'a second run finishes after `%s` fails',
    async (step) => {
      const shell = mockShell(INSTALLED, { answer: APP });
      shell.failure = (command) => command.includes(step) && 'Conflict';
      await expect(disconnect(shell)).rejects.toThrow(/Conflict\nJoiner is stopped/);

      shell.failure = () => false;
      await disconnect(shell);
      expect(shell.ids()).toEqual(Object.keys(STAYS));
    },
  );
});

it('a failed program is reported with all that it printed, and a missing one by name', () => {
  const script = 'console.log(6 * 7); console.error(7 * 8); process.exitCode = 1';

  expect(() => runProgram(process.execPath, ['-e', script])).toThrow(/42\n56/);
  expect(() => runProgram('./missing', [])).toThrow(/Could not run .\/missing/);
});

it.each(['connect', 'disconnect'])(
  'a failure of %s fails azd',
  (hook) => {
    const args = ['--import', 'tsx', 'scripts/deployment/main.ts', hook];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', env: { PATH: '' } });

    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('Run `azd up` first') });
  },
  60_000,
);

describe("provisioning in an earlier release's group", () => {
  const group = `${HOME}/resourceGroups/rg-prod`;
  const env = { AZURE_SUBSCRIPTION_ID: HOME.split('/')[2], AZURE_ENV_NAME: 'prod', AZURE_RESOURCE_GROUP: 'rg-prod' };
  const own = { [idIn(group, `Web/sites/${APP}`)]: {} };
  const shared = { ...own, [idIn(group, 'Sql/servers/orders')]: {} };
  const check =
    (resources, app = APP) =>
    () =>
      checkOldGroup(mockShell(resources, { env: { ...env, APP_NAME: app } }));

  it('is refused while the group holds anything else', () => {
    expect(check(shared)).toThrow(/move them first.*Sql\/servers\/orders/s);
  });

  it("goes on if the group is Joiner's alone, or the app is to get a new one", () => {
    expect(check(own)).not.toThrow();
    expect(check(shared, '')).not.toThrow();
  });
});
