/** What one Azure role gives. */
export interface Permission {
  readonly actions: readonly string[];
  readonly notActions: readonly string[];
}

const CLUSTERS = 'Microsoft.ContainerService/managedClusters';

export const CLUSTER_WRITE = `${CLUSTERS}/write`;
export const LIST_CREDENTIAL = `${CLUSTERS}/listClusterUserCredential/action`;
export const AZURE_NEEDS = [
  'read',
  'agentPools/read',
  'agentPools/write',
  'agentPools/delete',
  'agentPools/machines/read',
  'agentPools/deleteMachines/action',
  'agentPools/upgradeProfiles/read',
  'agentPools/abort/action',
].map((action) => `${CLUSTERS}/${action}`);

/** `notActions` takes away from its own role only, so another role may still give the action. */
export function allows(permissions: readonly Permission[], action: string): boolean {
  const covers = (pattern: string): boolean => matchesWildcards(pattern.toLowerCase(), action.toLowerCase());
  return permissions.some(({ actions, notActions }) => actions.some(covers) && !notActions.some(covers));
}

function matchesWildcards(pattern: string, text: string): boolean {
  const [head = '', ...middle] = pattern.split('*');
  const tail = middle.pop();
  if (tail === undefined) return head === text;
  let at = head.length;
  for (const part of middle) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(head) && text.slice(at).endsWith(tail);
}
