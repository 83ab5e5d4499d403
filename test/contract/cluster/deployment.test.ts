import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { captureApp } from '../../../emulator/host/core.js';
import { registerApp } from '../../../functions/app.js';
import { connectToAzure } from '../../../functions/connections.js';
import { AKS_EVENTS } from '../../../functions/events/aks-events.js';
import { JOINER_EVENTS } from '../../../functions/events/joiner-events.js';
import { VM_EVENTS } from '../../../functions/events/vm-events.js';
import { APP_ROLES } from '../../../functions/http/caller.js';
import { METRICS } from '../../../shared/metrics.js';
import { followUps } from '../../../shared/migration/follow-ups.js';
import { AZURE_NEEDS, CLUSTER_WRITE, LIST_CREDENTIAL } from '../../../shared/model/azure-role.js';
import type { PoolSpec } from '../../../shared/model/pool-spec.js';
import { parseSettings } from '../../../shared/settings.js';
import { bicep, evaluate, inScratch } from './bicep.js';

const idOf = (subscription: string) =>
  `/subscriptions/${subscription}/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/aks`;
const CLUSTERS = [
  { name: 'prod', resourceId: idOf('a') },
  {
    name: 'eu-test',
    resourceId: idOf('b'),
    mode: 'active',
    bindPods: false,
    maxHourlyCost: 40,
    clusterWrite: true,
    relay: true,
    kubeconfigSecretUri: 'https://vault.invalid/secrets/kubeconfig',
  },
];
const CONNECTIONS = {
  clientId: '11111111-2222-4333-8444-555555555555',
  blobUrl: 'https://blob.invalid/',
  queueUrl: 'https://queue.invalid/',
  tableUrl: 'https://table.invalid/',
  serviceBusHost: 'bus.invalid',
  topicUrl: 'https://topic.invalid/api/events',
  insights: 'IngestionEndpoint=https://insights.invalid/',
};

const read = (path: string) => readFileSync(path, 'utf8');
const literal = (value: unknown) => `json('${JSON.stringify(value)}')`;
const refuse = () => Promise.reject(new Error('Starting the app must reach nothing'));

/** Those of nested templates included. */
const resourcesOf = (template) =>
  Object.values<typeof template>(template.resources).flatMap((resource) => {
    if (resource.existing) return [];
    return resource.properties?.template ? resourcesOf(resource.properties.template) : [resource];
  });

/** The app's functions, as it registers them under these settings. */
async function start(environment) {
  const settings = parseSettings(environment);
  const ports = { ...connectToAzure(environment), clock: { nowMs: () => 0, sleep: refuse }, random: () => 0 };
  const app = await captureApp(() => registerApp(settings, { ...ports, transport: { sendRequest: refuse } }));
  return [...app.functions.values()];
}

const settingsOf = (hasEntra: boolean) =>
  `appSettings('joiner-x', ${literal(CLUSTERS)}, ${literal(CONNECTIONS)}, ${hasEntra})`;

const { output: template, warnings } = bicep('build', 'infra/main.bicep');
const values = evaluate(
  { appSettings: 'settings.bicep', eventTypes: 'delivery.bicep', logAlerts: 'log-alerts.bicep' },
  { settings: settingsOf(false), withEntra: settingsOf(true), events: 'eventTypes', alerts: "logAlerts(['prod'])" },
);
// Only the platform can resolve a Key Vault reference.
const functions = await start({ ...values.settings, JOINER_KUBECONFIG_EU_TEST: undefined });

const ofType = (type: string) => resourcesOf(template).filter((resource) => resource.type === `Microsoft.${type}`);
const triggered = (type: string) => functions.filter(({ trigger }) => trigger.type === type);

describe('the templates', () => {
  it('pass the linter', () => {
    expect(warnings).toBe('');
  });

  it('take the parameters that azd gives, and tag the app that it deploys', () => {
    const given = Object.keys(JSON.parse(read('infra/main.parameters.json')).parameters);
    const declared = Object.keys(template.parameters);
    const required = declared.filter((name) => !('defaultValue' in template.parameters[name]));
    const { services } = load(read('azure.yaml')) as { services: object };

    expect(declared).toEqual(expect.arrayContaining(given));
    expect(given).toEqual(expect.arrayContaining(required));
    expect(Object.keys(services)).toEqual([ofType('Web/sites')[0].tags['azd-service-name']]);
  });

  it('give settings that the app accepts, in which a cluster only observes unless told', () => {
    expect(parseSettings(values.settings)).toMatchObject({
      installation: 'joiner-x',
      entra: false,
      clusters: [
        { name: 'prod', mode: 'observe', bindPods: true, maxHourlyCost: null, kubeconfig: undefined },
        {
          subscriptionId: 'b',
          mode: 'active',
          bindPods: false,
          maxHourlyCost: 40,
          kubeconfig: expect.stringMatching(/^@Microsoft.Key/),
        },
      ],
    });
    expect(parseSettings(values.withEntra).entra).toBe(true);
  });

  it('create the queue and the connection that the trigger names', () => {
    const [{ trigger }] = triggered('serviceBusTrigger');

    expect(ofType('ServiceBus/namespaces/queues')[0].name).toContain(`'${trigger.queueName}'`);
    expect(values.settings[`${trigger.connection}__fullyQualifiedNamespace`]).toBe(CONNECTIONS.serviceBusHost);
  });

  it('subscribe the Event Grid function to exactly the events that it handles', () => {
    const subscribed = [...JSON.stringify(template).matchAll(/\/functions\/(\w+)/g)].map(([, name]) => name);

    expect([...new Set(subscribed)]).toEqual(triggered('eventGridTrigger').map(({ name }) => name));
    expect(Object.values(values.events).flat().sort()).toEqual(
      Object.keys({ ...JOINER_EVENTS, ...AKS_EVENTS, ...VM_EVENTS }).sort(),
    );
    expect(ofType('EventGrid/topics')[0].properties.inputSchema).toBe('EventGridSchema');
  });

  it('leave open to callers without Entra only the keyless routes and the webhook', () => {
    const { excludedPaths } = ofType('Web/sites/config')[0].properties.globalValidation;
    const keyless = triggered('httpTrigger').filter(({ trigger }) => trigger.authLevel === 'anonymous');

    expect(new Set(excludedPaths.map((path) => path.toLowerCase()))).toEqual(
      new Set([...keyless.map(({ trigger }) => `/api/${trigger.route}`), '/runtime/webhooks/eventgrid']),
    );
    expect(JSON.parse(read('infra/app-roles.json')).map(({ value }) => value)).toEqual(Object.values(APP_ROLES));
  });

  it('alert on metrics and attributes that the app reports', () => {
    expect(values.alerts).toHaveLength(6);
    for (const { query } of values.alerts) {
      const [, name] = /name == "(\w+)"/.exec(query) ?? [];
      const attributes = [...query.matchAll(/customDimensions\W+(\w+)/g)].map(([, attribute]) => attribute);
      expect(Object.keys(METRICS)).toContain(name);
      expect(['cluster', ...METRICS[name].attributes]).toEqual(expect.arrayContaining(attributes));
      expect(query.includes('valueSum > 0')).toBe(METRICS[name].kind === 'counter');
    }
  });

  it('give what preflight asks for, with no wildcard, and cluster write only on request', () => {
    const { actions, optedIn } = template.resources.perCluster.properties.template.variables;

    expect(actions).toEqual(expect.arrayContaining([...AZURE_NEEDS, LIST_CREDENTIAL]));
    expect(actions).not.toContain(CLUSTER_WRITE);
    expect(optedIn).toMatch(new RegExp(`'clusterWrite'\\), false\\(\\)\\), createArray\\('${CLUSTER_WRITE}'\\)`));
    expect(JSON.stringify([actions, ofType('Authorization/roleDefinitions')])).not.toContain('*');
  });

  it('read no key, put none in a setting, and turn local authentication off', () => {
    expect(JSON.stringify(template)).not.toMatch(/\blist\w*\(/i);
    expect(JSON.stringify(values.withEntra)).not.toMatch(/AccountKey|SharedAccess|_KEY"/i);
    expect(ofType('ServiceBus/namespaces')[0].properties.disableLocalAuth).toBe(true);
    expect(ofType('EventGrid/topics')[0].properties.disableLocalAuth).toBe(true);
    expect(ofType('Insights/components')[0].properties.DisableLocalAuth).toBe(true);
    expect(ofType('Storage/storageAccounts').map(({ properties }) => properties.allowSharedKeyAccess)).toEqual([
      false,
      "[parameters('hasGlobalTopics')]",
    ]);
  });
});

describe('the sample settings for func start', () => {
  const { Values: sample } = JSON.parse(read('infra/local.settings.sample.json'));

  it('start the same functions', async () => {
    expect((await start(sample)).map(({ name }) => name)).toEqual(functions.map(({ name }) => name));
  });

  it('are refused with a credential that the app does not know', () => {
    expect(() => connectToAzure({ ...sample, JOINER_CREDENTIAL: 'default' })).toThrow(/JOINER_CREDENTIAL: .*azure-cli/);
  });
});

it('the agent pool that a migration prints compiles, whatever its labels', () => {
  const labels = { 'example.com/team': "o'hara \\ $x", true: 'a', null: 'b', if: 'c' };
  const spec: PoolSpec = {
    nodePool: 'default',
    size: 'Standard_D4s_v5',
    zone: 'eastus-2',
    capacityType: 'spot',
    system: false,
    labels,
    taints: ['team=a:NoSchedule'],
    maxPods: 50,
    osSku: 'Ubuntu',
    osDiskSizeGiB: 128,
    osDiskType: 'Managed',
    spotMaxPrice: 0.25,
  };
  const capacity = [{ action: 'create', pool: 'fixed1', nodes: 2, spec }] as const;
  const [printed] = followUps({ capacity, pools: [], raw: { nodePools: [] }, modeChanged: false });
  const cluster = "resource cluster 'Microsoft.ContainerService/managedClusters@2024-02-01' existing = { name: 'aks' }";

  const { output } = inScratch(
    () => ({ 'pool.bicep': printed.replace(/^.*/, cluster) }),
    (folder) => bicep('build', join(folder, 'pool.bicep')),
  );

  expect(output.resources[0].properties).toMatchObject({ count: 2, availabilityZones: ['2'], nodeLabels: labels });
});
