import { createPipelineRequest } from '@azure/core-rest-pipeline';
import { z } from 'zod';
import { listOf } from '../catalog/rows.js';
import type { Permission } from '../model/azure-role.js';
import type { SendToAzure } from './managed-cluster.js';
import { onSameOrigin, parseReply } from './replies.js';

const PAGES_MAX = 100;

const patterns = listOf(z.string());
const page = z.object({
  value: z.array(z.object({ actions: patterns, notActions: patterns })),
  nextLink: z.string().nullish(),
});

/** What the caller's roles give it on a resource, inherited ones included. Deny assignments do not show. */
export async function readPermissions(send: SendToAzure, endpoint: string, resourceId: string): Promise<Permission[]> {
  const permissions: Permission[] = [];
  const path = `${resourceId}/providers/Microsoft.Authorization/permissions?api-version=2022-04-01`;
  let url = new URL(path, endpoint).href;
  for (let pages = 0; pages < PAGES_MAX; pages++) {
    const { value, nextLink } = parseReply(page, await send(createPipelineRequest({ url })), "Joiner's permissions");
    permissions.push(...value);
    if (!nextLink) return permissions;
    url = onSameOrigin(nextLink, endpoint);
  }
  throw new Error(`Azure lists more than ${PAGES_MAX} pages of permissions`);
}

const feature = z.object({ properties: z.object({ state: z.string() }) });

/** The state of one of AKS's feature flags, such as `Registered` or `Pending`. Nothing if Joiner may not read it. */
export async function readFeatureState(
  send: SendToAzure,
  { endpoint, subscriptionId }: { readonly endpoint: string; readonly subscriptionId: string },
  name: string,
): Promise<string | undefined> {
  const path = `/subscriptions/${subscriptionId}/providers/Microsoft.Features/providers/Microsoft.ContainerService/features/${name}`;
  const response = await send(createPipelineRequest({ url: new URL(`${path}?api-version=2021-07-01`, endpoint).href }));
  if (response.status === 403) return undefined;
  if (response.status === 404) return 'NotRegistered';
  return parseReply(feature, response, `the feature flag ${name}`).properties.state;
}
