import { z } from 'zod';
import { API, list, RESOURCE } from './arm.js';
import type { Shell } from './shell.js';

const TOPIC = RESOURCE.extend({ properties: z.object({ source: z.string(), topicType: z.string() }) });

/** The types of system topic that Joiner subscribes to, by their names in the templates. */
const KINDS = new Map([
  ['microsoft.containerservice.managedclusters', 'ManagedClusters'],
  ['microsoft.resourcenotifications.healthresources', 'HealthResources'],
  ['microsoft.resourcenotifications.maintenanceresources', 'MaintenanceResources'],
]);

interface SystemTopic {
  readonly id: string;
  readonly source: string;
  readonly kind: string;
  readonly isOwn: boolean;
}

/** A subscription's system topics of the kinds that Joiner uses, whoever made them. */
export function listTopics(shell: Shell, subscription: string, app: string): SystemTopic[] {
  const url = `${subscription}/providers/Microsoft.EventGrid/systemTopics?api-version=${API.eventGrid}`;
  return list(shell, url, TOPIC).flatMap(({ id, name, properties: { source, topicType } }) => {
    const kind = KINDS.get(topicType.toLowerCase());
    return kind ? [{ id, source, kind, isOwn: name.startsWith(`${app}-`) }] : [];
  });
}
