import { type HttpResponse, json } from '../http.js';
import type { Call } from './call.js';
import { armRefusal } from './errors.js';

const CLUSTERS = 'Microsoft.ContainerService/managedClusters';

/** What each route needs, under the cluster's resource type. */
const ACTIONS: Readonly<Record<string, string>> = {
  getCluster: 'read',
  putCluster: 'write',
  rotateCertificates: 'rotateClusterCertificates/action',
  resetServicePrincipal: 'resetServicePrincipalProfile/action',
  listCredentials: 'listClusterUserCredential/action',
  listPools: 'agentPools/read',
  getPool: 'agentPools/read',
  listMachines: 'agentPools/machines/read',
  putPool: 'agentPools/write',
  deletePool: 'agentPools/delete',
  deleteMachines: 'agentPools/deleteMachines/action',
  abort: 'agentPools/abort/action',
  getUpgradeProfile: 'agentPools/upgradeProfiles/read',
  upgradeImage: 'agentPools/upgradeNodeImageVersion/action',
};

/** The caller holds one role: everything, less what is withheld. */
export function listPermissions(call: Call): HttpResponse {
  const notActions = call.cluster().withheldActions;
  return json(200, { value: [{ actions: ['*'], notActions, dataActions: [], notDataActions: [] }] });
}

export function checkPermission(routeName: string, call: Call): void {
  if (!ACTIONS[routeName]) return;
  const action = `${CLUSTERS}/${ACTIONS[routeName]}`;
  if (!call.cluster().withheldActions.some((withheld) => withheld.toLowerCase() === action.toLowerCase())) return;
  const message = `The client does not have authorization to perform action '${action}' over scope '${call.request.url.pathname}'.`;
  throw armRefusal(403, 'AuthorizationFailed', message);
}
