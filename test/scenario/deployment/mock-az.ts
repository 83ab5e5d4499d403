import { readFileSync, writeFileSync } from 'node:fs';
import { Command } from 'commander';
import { addReleaseCommand } from '../../../cli/release/command.js';

export const APP = 'joiner-abcdefghijklm';
export const [HOME, AWAY] = ['1', '2'].map((digit) => `/subscriptions/${digit.repeat(8)}-0000-4000-8000-000000000000`);
export const OWN_GROUP = `${HOME}/resourceGroups/rg-${APP}`;
export const PROD = `${HOME}/resourceGroups/Prod/providers/Microsoft.ContainerService/managedClusters/aks`;
export const TEST = `${AWAY}/resourceGroups/test/providers/Microsoft.ContainerService/managedClusters/aks`;
export const SETUP = {
  clusters: [
    { name: 'prod', resourceId: PROD, relay: true },
    { name: 'test', resourceId: TEST },
  ],
  vmTopics: ['HealthResources'],
  principalId: 'app-principal',
  delivery: { installation: APP, subscriptionId: HOME.split('/')[2], group: `rg-${APP}`, functionId: 'events' },
};

const PAGE_SIZE = 2;
const under = (id: string, scope: string) => `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());
const option = (args: string[], name: string) => args[args.indexOf(name) + 1];

/** A shell whose `az` works on resources in memory. `resources` maps ids to their further fields. */
export function mockShell(resources: Record<string, object>, { env = {}, setup = SETUP, answer = undefined } = {}) {
  const store = new Map<string, { properties? }>(Object.entries(resources));
  const bodyOf = (id: string) => ({ id, name: id.split('/').at(-1), ...store.get(id) });
  const find = (id: string) => [...store.keys()].find((each) => each.toLowerCase() === id.toLowerCase());

  function listed(path: string): string[] | undefined {
    const ids = [...store.keys()];
    if (path.endsWith('/resources'))
      return ids.filter((id) => id.split('/').length === 9 && under(id, path.slice(0, -10)));
    if (path.endsWith('/eventSubscriptions')) return ids.filter((id) => under(id, path));
    const [, scope, type] = /^(.*)(\/providers\/[^/]+\/[^/]+)$/.exec(path) ?? [];
    if (!type) return undefined;
    const ofType = ids.filter((id) => id.slice(0, id.lastIndexOf('/')).endsWith(type));
    if (!type.endsWith('roleDefinitions')) return ofType.filter((id) => under(id, scope));
    return ofType.filter((id) => under(scope, store.get(id).properties.assignableScopes[0]));
  }

  function read(url: string) {
    const [path, query] = url.split('?');
    const ids = listed(path);
    if (!ids && !find(path)) throw new Error('ERROR: Not Found({"error":{"code":"ResourceNotFound"}})');
    if (!ids) return bodyOf(find(path));
    const start = Number(new URLSearchParams(query).get('skip'));
    const end = start + PAGE_SIZE;
    return { value: ids.slice(start, end).map(bodyOf), nextLink: end < ids.length ? `${path}?skip=${end}` : null };
  }

  /** Deletes all that is under the id too, as Azure does. */
  function remove(id: string) {
    const isAssigned = [...store.values()].some(({ properties }) =>
      properties?.roleDefinitionId?.endsWith(`/roleDefinitions/${id.split('/roleDefinitions/')[1]}`),
    );
    if (isAssigned) throw new Error('RoleDefinitionHasAssignments');
    for (const each of store.keys()) if (under(each, id)) store.delete(each);
    mock.writes.push('delete');
  }

  function az(args: string[]) {
    const command = args.slice(0, 3).join(' ');
    if (command === 'rest --method get') return JSON.stringify(read(option(args, '--url')));
    if (command === 'rest --method delete') return remove(option(args, '--url').split('?')[0]);
    if (command.startsWith('resource delete')) return remove(option(args, '--ids'));
    if (command.startsWith('group delete'))
      return remove(`/subscriptions/${option(args, '--subscription')}/resourceGroups/${option(args, '--name')}`);
    if (command.startsWith('functionapp stop')) return void mock.writes.push('stop');
    if (command.startsWith('aks get-credentials'))
      return writeFileSync(option(args, '--file'), args.includes('Prod') ? 'command: kubelogin' : 'token: x');
    if (command !== 'deployment group create') throw new Error(`Unexpected: az ${args.join(' ')}`);
    mock.deployed = { args, ...JSON.parse(readFileSync(option(args, '--parameters').slice(1), 'utf8')) };
    const outputs = { relayClientIds: { value: [{ cluster: 'prod', clientId: 'relay' }] } };
    store.set(`${OWN_GROUP}/providers/Microsoft.Resources/deployments/${option(args, '--name')}`, {
      properties: { outputs },
    });
  }

  /** Parses the arguments with the real command, and releases nothing. */
  function joiner([, ...args]: string[]) {
    const program = new Command().exitOverride();
    addReleaseCommand(program);
    const command = program.commands[0].action(() => {});
    program.parse(args, { from: 'user' });
    const { kubeconfig, resourceId, installation, dryRun } = command.opts();
    if (readFileSync(kubeconfig, 'utf8').includes('kubelogin')) throw new Error('Asked for a device code');
    if (!dryRun) mock.writes.push(`release ${installation} ${resourceId}`);
  }

  const programs = {
    az,
    azd: ([, , name, value]) => void Object.assign(mock.env, { [name]: value }),
    kubelogin: (args) => writeFileSync(option(args, '--kubeconfig'), 'login: azurecli'),
    [process.execPath]: joiner,
  };
  const mock = {
    env: { CLUSTER_SETUP: JSON.stringify(setup), ...env } as Record<string, string>,
    ask: answer === undefined ? undefined : async () => answer,
    say: (text: string) => void mock.said.push(text),
    run(program: string, args: string[]) {
      const failure = mock.failure(args.join(' '));
      if (failure) throw new Error(failure);
      return programs[program](args) ?? '';
    },
    failure: (_command: string): string | false => false,
    ids: () => [...store.keys()],
    said: [] as string[],
    writes: [] as string[],
    deployed: undefined,
  };
  return mock;
}
