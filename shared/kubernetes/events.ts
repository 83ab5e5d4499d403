import { digest } from '../model/digest.js';
import type { Notice } from '../model/notice.js';
import { MINUTE_MS } from '../model/time.js';
import { KINDS, type Kind, type KubernetesApi, pathOf } from './api.js';

/** What `kubectl get events --field-selector source=karpenter` looks for. */
const SOURCE = 'karpenter';
export const MUTE_MS = 15 * MINUTE_MS;
const MESSAGE_LENGTH_MAX = 1024;

/** Says whether the event is new. A repeat has the same name, so the API server mutes it for every instance. */
export async function postEvent(api: KubernetesApi, notice: Notice, nowMs: number): Promise<boolean> {
  const { type, reason, object, message } = notice;
  // Events about cluster-scoped objects belong in `default`.
  const namespace = object.namespace ?? 'default';
  const time = new Date(nowMs).toISOString().replace(/\.\d+Z$/, 'Z');
  const event = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace, name: `joiner.${digest([notice, Math.floor(nowMs / MUTE_MS)])}` },
    involvedObject: { ...object, apiVersion: KINDS[object.kind as Kind]?.apiVersion },
    type,
    reason,
    message: message.slice(0, MESSAGE_LENGTH_MAX),
    source: { component: SOURCE },
    reportingComponent: SOURCE,
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  const { status } = await api.request('POST', pathOf('Event', { namespace }), event, [409]);
  return status !== 409;
}
