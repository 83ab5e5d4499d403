import { z } from 'zod';
import { CLUSTER_ID } from '../../cli/release/command.js';
import type { Shell } from './shell.js';

// Loose, because clusters.bicep takes the fields that the hooks do not read.
const CLUSTER = z.looseObject({
  name: z.string(),
  resourceId: z.string().regex(CLUSTER_ID, 'expected the id that `az aks show --query id` prints'),
  subnetIds: z.array(z.string()).nullish(),
  systemTopic: z.boolean().nullish(),
});
const SETUP = z.object({
  clusters: z.array(CLUSTER),
  vmTopics: z.array(z.string()),
  principalId: z.string(),
  delivery: z.looseObject({
    // What gets deleted is found by this prefix.
    installation: z.string().regex(/^joiner-[a-z\d]{13}$/),
    subscriptionId: z.string(),
    group: z.string().min(1),
  }),
});

export type Cluster = z.infer<typeof CLUSTER>;
export type Setup = z.infer<typeof SETUP>;

/** The output CLUSTER_SETUP of infra/main.bicep, which azd gives its hooks. */
export function readSetup({ CLUSTER_SETUP: text }: Shell['env']): Setup {
  if (!text) throw new Error('This release has not been provisioned in this environment. Run `azd up` first.');
  const parsed = SETUP.safeParse(JSON.parse(text));
  if (!parsed.success) throw new Error(`CLUSTER_SETUP is not valid:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export function ownGroupId({ delivery }: Setup): string {
  return `/subscriptions/${delivery.subscriptionId}/resourceGroups/${delivery.group}`;
}
