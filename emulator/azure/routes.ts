import { z } from 'zod';
import { type HttpResponse, json } from '../http.js';
import type { Call } from './call.js';
import type { ReimagingState } from './cluster-operations.js';
import { checkIdle, updateCluster } from './cluster-update.js';
import type { Conditions } from './conditions.js';
import { armRefusal } from './errors.js';
import { accepted, getOperation, getOperationResult, publish } from './operation-routes.js';
import { page } from './paging.js';
import { listPermissions } from './permissions.js';
import { parseBody, parsePoolRequest } from './pool-spec.js';
import {
  clusterResource,
  machineResource,
  poolProfiles,
  poolResource,
  poolsOfSingleVms,
  profileAsResource,
  upgradeProfileResource,
  userCredentials,
} from './resources.js';
import { deleteSnapshot, getSnapshot, listSnapshots, putSnapshot } from './snapshot-routes.js';
import type { Limit } from './throttle.js';

export interface Route {
  readonly method: string;
  readonly path: string;
  readonly source: 'aks' | 'skus' | 'usage' | 'features' | 'permissions';
  /** The provider's own limit, on top of Resource Manager's. */
  readonly limit?: Limit;
  readonly writes?: boolean;
  answer(call: Call): HttpResponse;
}

const SUBSCRIPTION = '/subscriptions/:subscription';
const CLUSTER = `${SUBSCRIPTION}/resourceGroups/:group/providers/Microsoft.ContainerService/managedClusters/:cluster`;
const POOL = `${CLUSTER}/agentPools/:pool`;
const PERMISSIONS = `${CLUSTER}/providers/Microsoft.Authorization/permissions`;
const SNAPSHOTS = `${SUBSCRIPTION}{/resourceGroups/:group}/providers/Microsoft.ContainerService/snapshots`;
const FEATURE = `${SUBSCRIPTION}/providers/Microsoft.Features/providers/Microsoft.ContainerService/features/:feature`;
const AKS_LOCATION = `${SUBSCRIPTION}/providers/Microsoft.ContainerService/locations/:location`;
const COMPUTE = `${SUBSCRIPTION}/providers/Microsoft.Compute`;

function read(path: string, answer: Route['answer'], limit: Limit = 'otherAks'): Route {
  return { method: 'GET', path, source: 'aks', limit, answer };
}

function write(method: string, path: string, answer: Route['answer'], limit: Limit = 'otherAks'): Route {
  return { method, path, source: 'aks', limit, writes: true, answer };
}

export const ROUTES = {
  getCluster: read(CLUSTER, (call) => json(200, clusterResource(call.cluster(), call.apiVersion)), 'getCluster'),
  listClusters: read(`${SUBSCRIPTION}/providers/Microsoft.ContainerService/managedClusters`, listClusters),
  putCluster: write('PUT', CLUSTER, putCluster, 'putCluster'),
  rotateCertificates: write('POST', `${CLUSTER}/rotateClusterCertificates`, reimage('RotatingClusterCertificates')),
  resetServicePrincipal: write('POST', `${CLUSTER}/resetServicePrincipalProfile`, reimage('Updating')),
  listCredentials: {
    ...read(`${CLUSTER}/listClusterUserCredential`, (call) =>
      json(200, userCredentials(call.cluster(), call.identity)),
    ),
    method: 'POST',
  },
  listPools: read(`${CLUSTER}/agentPools`, listPools),
  getPool: read(POOL, getPool),
  listMachines: read(`${POOL}/machines`, listMachines),
  putPool: write('PUT', POOL, putPool, 'putPool'),
  deletePool: write('DELETE', POOL, deletePool),
  deleteMachines: write('POST', `${POOL}/deleteMachines`, deleteMachines),
  abort: write('POST', `${POOL}/abort`, (call) => accepted(call, call.cluster().agentPools.abort(poolName(call)))),
  getUpgradeProfile: read(`${POOL}/upgradeProfiles/default`, getUpgradeProfile),
  upgradeImage: write('POST', `${POOL}/upgradeNodeImageVersion`, upgradeImage),
  listSnapshots: read(SNAPSHOTS, listSnapshots),
  getSnapshot: read(`${SNAPSHOTS}/:snapshot`, getSnapshot),
  putSnapshot: write('PUT', `${SNAPSHOTS}/:snapshot`, putSnapshot),
  deleteSnapshot: write('DELETE', `${SNAPSHOTS}/:snapshot`, deleteSnapshot),
  getFeature: { method: 'GET', path: FEATURE, source: 'features', answer: getFeature },
  listPermissions: { method: 'GET', path: PERMISSIONS, source: 'permissions', answer: listPermissions },
  getOperation: read(`${AKS_LOCATION}/operations/:id`, getOperation, 'getOperation'),
  getOperationResult: read(`${AKS_LOCATION}/operationresults/:id`, getOperationResult, 'getOperation'),
  listSkus: { method: 'GET', path: `${COMPUTE}/skus`, source: 'skus', answer: listSkus },
  listUsage: { method: 'GET', path: `${COMPUTE}/locations/:location/usages`, source: 'usage', answer: listUsage },
} satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;

function poolName(call: Call): string {
  return call.params.pool ?? '';
}

function poolBody(call: Call): object {
  const { agentPools, profile } = call.cluster();
  return poolResource(agentPools.get(poolName(call)), profile, call.apiVersion);
}

function getPool(call: Call): HttpResponse {
  const cluster = call.cluster();
  const singleVms = poolsOfSingleVms(cluster, call.apiVersion).find(({ name }) => name === poolName(call));
  return json(200, singleVms ? profileAsResource(singleVms, cluster.profile) : poolBody(call));
}

function conditionsOf({ request: { headers } }: Call): Conditions {
  return { ifMatch: headers['if-match'], ifNoneMatch: headers['if-none-match'] };
}

function listClusters({ clusters, subscription, apiVersion }: Call): HttpResponse {
  const own = [...clusters.values()].filter((cluster) => cluster.subscription === subscription);
  return json(200, { value: own.map((cluster) => clusterResource(cluster, apiVersion)) });
}

function putCluster(call: Call): HttpResponse {
  const { apiVersion, region, request } = call;
  const cluster = call.cluster();
  const operation = updateCluster(cluster, region, { body: request.body, apiVersion, conditions: conditionsOf(call) });
  const headers = { 'azure-asyncoperation': publish(call, operation, 'operations') };
  return json(200, clusterResource(cluster, apiVersion), headers);
}

function reimage(state: ReimagingState): Route['answer'] {
  return (call) => {
    checkIdle(call.cluster());
    return accepted(call, call.cluster().operations.reimage(state));
  };
}

function getFeature({ request, subscription, params: { feature = '' } }: Call): HttpResponse {
  return json(200, {
    id: request.url.pathname,
    name: `Microsoft.ContainerService/${feature}`,
    type: 'Microsoft.Features/providers/features',
    properties: { state: subscription.hasFeature(feature) ? 'Registered' : 'NotRegistered' },
  });
}

function getUpgradeProfile(call: Call): HttpResponse {
  const { agentPools, profile } = call.cluster();
  return json(200, upgradeProfileResource(agentPools.get(poolName(call)), profile, call.region.images.newest));
}

function upgradeImage(call: Call): HttpResponse {
  const { headers } = accepted(call, call.cluster().agentPools.upgradeImage(poolName(call)));
  return json(202, poolBody(call), headers);
}

function listPools(call: Call): HttpResponse {
  const cluster = call.cluster();
  const paging = { size: call.region.behaviour.pageSize.pools, emptyLastPage: true };
  const pools = poolProfiles(cluster, call.apiVersion);
  return page(pools, call.request.url, paging, (pool) => profileAsResource(pool, cluster.profile));
}

function listMachines(call: Call): HttpResponse {
  const { agentPools, profile } = call.cluster();
  const machines = [...agentPools.get(poolName(call)).machines.values()];
  const paging = { size: call.region.behaviour.pageSize.machines, emptyLastPage: true };
  return page(machines, call.request.url, paging, (machine) => machineResource(machine, profile));
}

function putPool(call: Call): HttpResponse {
  const { agentPools } = call.cluster();
  const status = agentPools.byName.has(poolName(call)) ? 200 : 201;
  const operation = agentPools.put(
    poolName(call),
    parsePoolRequest(call.request.body),
    conditionsOf(call),
    call.apiVersion,
  );
  return json(status, poolBody(call), { 'azure-asyncoperation': publish(call, operation, 'operations') });
}

function deletePool(call: Call): HttpResponse {
  const operation = call.cluster().agentPools.delete(poolName(call), conditionsOf(call));
  return operation ? accepted(call, operation) : { status: 204 };
}

const deleteMachinesSchema = z.object({ machineNames: z.array(z.string()) });

function deleteMachines(call: Call): HttpResponse {
  const { machineNames } = parseBody(deleteMachinesSchema, call.request.body);
  return accepted(call, call.cluster().agentPools.deleteMachines(poolName(call), machineNames));
}

function listSkus({ request: { url }, region, skus }: Call): HttpResponse {
  const filter = url.searchParams.get('$filter');
  const location = filter === null ? region.location : /^location eq '(\w+)'$/.exec(filter)?.[1];
  if (!location) throw armRefusal(400, 'InvalidParameter', 'Only a filter on location is supported.');
  const disk = { resourceType: 'disks', name: 'Premium_LRS', tier: 'Premium', size: 'P10', locations: [location] };
  const items = location.toLowerCase() === region.location ? [disk, ...skus] : [];
  return page(items, url, { size: region.behaviour.pageSize.skus });
}

function listUsage({ request, region, subscription, params }: Call): HttpResponse {
  if (params.location?.toLowerCase() !== region.location) {
    throw armRefusal(400, 'NoRegisteredProviderFound', `The emulator has no location ${params.location}.`);
  }
  return page(subscription.usage(), request.url, { size: region.behaviour.pageSize.usage });
}
