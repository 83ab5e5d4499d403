// Finds what Joiner has outside its own resource group. It asks Azure, so a second run finds what the first left.
import { z } from 'zod';
import { API, get, list, partsOf, RESOURCE, resourcesIn, same, scopesOf } from './arm.js';
import type { Setup } from './setup.js';
import type { Shell } from './shell.js';
import { listTopics } from './topics.js';

const ASSIGNMENT = RESOURCE.extend({
  properties: z.object({ roleDefinitionId: z.string(), principalId: z.string(), scope: z.string() }),
});
const ROLE = RESOURCE.extend({
  properties: z.object({ roleName: z.string(), assignableScopes: z.array(z.string()) }),
});
const SNAPSHOT = RESOURCE.extend({ tags: z.record(z.string(), z.string()).nullish() });
const POOL = z.object({ creationData: z.object({ sourceResourceId: z.string().nullish() }).nullish() });
const CLUSTER = z.object({ properties: z.object({ agentPoolProfiles: z.array(POOL).nullish() }) });

/** Something of Joiner's, with the arguments of `az` that delete it, or the reason why it stays. */
export type Leftover =
  | { readonly kind: 'Delete'; readonly id: string; readonly args: readonly string[] }
  | { readonly kind: 'Keep'; readonly id: string; readonly reason: string };

/** In the order in which they can be deleted. */
export function findLeftovers(shell: Shell, setup: Setup): Leftover[] {
  const app = setup.delivery.installation;
  const ids = setup.clusters.flatMap(({ resourceId, subnetIds }) => [resourceId, ...(subnetIds ?? [])]);
  const subscriptions = scopesOf([...ids, `/subscriptions/${setup.delivery.subscriptionId}`], 'subscription');
  return subscriptions.flatMap((subscription) => {
    const events = findEvents(shell, subscription, app);
    const groups = scopesOf(ids, 'group').filter((group) => group.startsWith(`${subscription}/`));
    return [
      ...events,
      ...findEventsGroup(shell, subscription, app, events),
      ...findSnapshots(shell, subscription, app),
      ...findRoles(shell, subscription, groups, setup),
    ];
  });
}

function findEvents(shell: Shell, subscription: string, app: string): Leftover[] {
  const topics = listTopics(shell, subscription, app);
  const alertsUrl = `${subscription}/providers/Microsoft.Insights/metricAlerts?api-version=${API.alerts}`;
  // The app's own group has alerts too, which go with it. Those beside a system topic have a longer name.
  const isBesideTopic = new RegExp(`^${app}-.+-dead-events$`);
  const alerts = list(shell, alertsUrl, RESOURCE).filter(({ name }) => isBesideTopic.test(name));
  return [
    ...alerts.map(({ id }) => deleteResource(id, API.alerts)),
    ...topics.flatMap(({ id, isOwn }): Leftover[] => {
      const subscribers = list(shell, `${id}/eventSubscriptions?api-version=${API.eventGrid}`, RESOURCE);
      const own = subscribers.filter(({ name }) => name === (isOwn ? 'joiner' : app));
      if (isOwn && own.length === subscribers.length) return [deleteResource(id, API.eventGrid)];
      const unsubscribe = own.map((subscriber) => deleteResource(subscriber.id, API.eventGrid));
      return isOwn ? [...unsubscribe, { kind: 'Keep', id, reason: 'others subscribe to it' }] : unsubscribe;
    }),
  ];
}

/** The group of a subscription's system topics, which is deleted only if that deletes nothing else. */
function findEventsGroup(shell: Shell, subscription: string, app: string, events: readonly Leftover[]): Leftover[] {
  const name = `${app}-events`;
  const id = `${subscription}/resourceGroups/${name}`;
  if (!get(shell, `${id}?api-version=${API.resources}`, RESOURCE)) return [];
  const isDeleted = (resourceId: string) => events.some((each) => each.kind === 'Delete' && same(each.id, resourceId));
  if (!resourcesIn(shell, id).every((resource) => isDeleted(resource.id)))
    return [{ kind: 'Keep', id, reason: 'it would not be empty' }];
  const args = ['group', 'delete', '--subscription', partsOf(id).subscription, '--name', name, '--yes'];
  return [{ kind: 'Delete', id, args }];
}

function findSnapshots(shell: Shell, subscription: string, app: string): Leftover[] {
  const urlOf = (type: string) => `${subscription}/providers/Microsoft.ContainerService/${type}?api-version=${API.aks}`;
  const own = list(shell, urlOf('snapshots'), SNAPSHOT).filter(({ tags }) => tags?.['joiner-installation'] === app);
  if (own.length === 0) return [];
  const inUse = list(shell, urlOf('managedClusters'), CLUSTER)
    .flatMap(({ properties }) => properties.agentPoolProfiles ?? [])
    .flatMap(({ creationData }) => creationData?.sourceResourceId ?? []);
  return own.map(({ id }) =>
    inUse.some((used) => same(used, id))
      ? { kind: 'Keep', id, reason: 'an agent pool was made from it' }
      : deleteResource(id, API.aks),
  );
}

/** The app's custom roles, each after its assignments. */
function findRoles(shell: Shell, subscription: string, groups: readonly string[], setup: Setup): Leftover[] {
  const path = (scope: string, type: string) => `${scope}/providers/Microsoft.Authorization/${type}`;
  const version = `api-version=${API.authorization}`;
  const assignments = list(shell, `${path(subscription, 'roleAssignments')}?${version}`, ASSIGNMENT);
  // A role is listed only where it can be assigned. The assignments lead to clusters that have left the list.
  const granted = assignments
    .filter(({ properties }) => properties.principalId === setup.principalId)
    .map(({ properties }) => properties.scope.toLowerCase())
    .filter((scope) => scope.startsWith(`${subscription}/`));
  const roles = scopesOf([subscription, ...groups, ...granted], 'group')
    .flatMap((scope) => list(shell, `${path(scope, 'roleDefinitions')}?${version}&$filter=type eq 'CustomRole'`, ROLE))
    .filter(({ properties }) => properties.roleName.startsWith(`${setup.delivery.installation} `));

  return [...new Map(roles.map((role) => [role.name, role.properties]))].flatMap(([name, { assignableScopes }]) => {
    const uses = assignments.filter(({ properties }) => same(partsOf(properties.roleDefinitionId).name, name));
    const ids = [...uses.map(({ id }) => id), path(assignableScopes[0] ?? subscription, `roleDefinitions/${name}`)];
    return ids.map((id) => ({ kind: 'Delete', id, args: ['rest', '--method', 'delete', '--url', `${id}?${version}`] }));
  });
}

/** Unlike `az rest`, this command waits until the resource is gone. */
function deleteResource(id: string, version: string): Leftover {
  const args = [
    'resource',
    'delete',
    '--subscription',
    partsOf(id).subscription,
    '--ids',
    id,
    '--api-version',
    version,
  ];
  return { kind: 'Delete', id, args };
}
