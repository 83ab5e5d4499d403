import { type Environment, parseSettings, type Settings } from '../../../shared/settings.js';

export const WHAT_IT_DOES = `This test checks Joiner's assumptions against a real AKS cluster, and costs money.

It signs in as the user of the Azure CLI and creates up to three agent pools, with at most three 2-vCPU VMs
at a time, and one node pool snapshot. It changes no other pool and not the cluster, and deletes what it
created when it ends. Expect about an hour, and under one US dollar. Use a cluster that you can lose:

  export AKS_TEST_CLUSTER=$(az aks show -g <group> -n <name> --query id -o tsv)
  AKS_TEST_CONFIRM=<name> npm run test:azure

Without Entra integration, the test would sign in as cluster admin. Set AKS_TEST_ACCEPT_ADMIN_CREDENTIAL=true to allow that.`;

/** Nothing has been created. */
export class Refused extends Error {}

/** The app's settings for the one cluster that the user has named and confirmed. */
export function settingsFor(environment: Environment): Settings {
  const resourceId = environment.AKS_TEST_CLUSTER?.trim();
  if (!resourceId) throw new Refused('AKS_TEST_CLUSTER is not set.');
  const settings = parseCluster(resourceId, environment.AKS_TEST_ACCEPT_ADMIN_CREDENTIAL === 'true');
  const { resourceName } = settings.clusters[0]!;
  if (environment.AKS_TEST_CONFIRM?.trim() !== resourceName) {
    throw new Refused('AKS_TEST_CONFIRM must repeat the name of the cluster in AKS_TEST_CLUSTER.');
  }
  return settings;
}

function parseCluster(resourceId: string, acceptAdminCredential: boolean): Settings {
  try {
    return parseSettings({ JOINER_CLUSTERS: JSON.stringify([{ name: 'test', resourceId, acceptAdminCredential }]) });
  } catch {
    throw new Refused('AKS_TEST_CLUSTER is not the resource id that `az aks show --query id` prints.');
  }
}
