import { z } from 'zod';
import type { KubeletConfig } from '../model/hardening.js';
import type { Node } from '../model/node.js';
import type { Taint } from '../model/taints.js';
import { type KubernetesApi, KubernetesError, pathOf } from './api.js';

const ATTEMPTS_MAX = 5;

export interface NodeEdit {
  /** `null` removes a key. */
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly finalizers?: readonly string[];
  readonly cordoned?: boolean;
  readonly addTaints?: readonly Taint[];
  readonly removeTaintKeys?: readonly string[];
}

/** Other people's taints go back exactly as they came. */
const rawTaints = z.object({
  spec: z.object({ taints: z.array(z.looseObject({ key: z.string(), effect: z.string() })).default([]) }).prefault({}),
});

export async function readNode(api: KubernetesApi, name: string): Promise<Node | undefined> {
  const { status, body } = await api.request('GET', pathOf('Node', { name }), undefined, [404]);
  return status === 404 ? undefined : api.parser.parse([body]).nodes[0];
}

/** Applies an edit worked out from the newest Node, unless there is none or the Node is gone. */
export async function editNode(
  api: KubernetesApi,
  name: string,
  decide: (node: Node) => NodeEdit | undefined,
): Promise<void> {
  const path = pathOf('Node', { name });
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    const { status, body } = await api.request('GET', path, undefined, [404]);
    if (status === 404) return;
    const [node] = api.parser.parse([body]).nodes;
    if (!node) throw new KubernetesError(`Node ${name} could not be read`);
    const edit = decide(node);
    if (!edit) return;

    const { labels, annotations, finalizers, cordoned, addTaints = [], removeTaintKeys = [] } = edit;
    const kept = rawTaints.parse(body).spec.taints.filter(({ key }) => !removeTaintKeys.includes(key));
    const added = addTaints.filter(
      (taint) => !kept.some(({ key, effect }) => key === taint.key && effect === taint.effect),
    );
    const patch = {
      metadata: { resourceVersion: node.resourceVersion, labels, annotations, finalizers },
      spec: { taints: [...kept, ...added], unschedulable: cordoned },
    };
    if ((await api.request('PATCH', path, patch, [404, 409])).status !== 409) return;
  }
  throw new KubernetesError(`Node ${name} changed under ${ATTEMPTS_MAX} edits in a row`);
}

const amounts = z
  .record(z.string(), z.string())
  .nullish()
  .transform((value) => value ?? {});
const configz = z.object({
  kubeletconfig: z.object({
    systemReserved: amounts,
    evictionSoft: amounts,
    enforceNodeAllocatable: z.array(z.string()).default([]),
  }),
});

/** What a node's kubelet runs with. Needs the optional role `joiner-configz`. */
export async function readKubeletConfig(api: KubernetesApi, node: string): Promise<KubeletConfig> {
  const { body } = await api.request('GET', `${pathOf('Node', { name: node })}/proxy/configz`);
  return configz.parse(body).kubeletconfig;
}

const AUTO_REPAIR_STEP = /^Node(Reboot|Reimage|Redeploy)(Start|End|Error)$/;

const time = z.string().nullish();
const events = z.object({
  items: z.array(z.object({ reason: z.string().default(''), lastTimestamp: time, eventTime: time })).nullable(),
});

/** When AKS's auto-repair last reported a step on this Node: 0 if it has not, or if Joiner may not list events. */
export async function lastAutoRepairAtMs(api: KubernetesApi, node: string): Promise<number> {
  const query = new URLSearchParams({ fieldSelector: `involvedObject.name=${node}` });
  const { status, body } = await api.request('GET', `${pathOf('Event')}?${query}`, undefined, [403]);
  if (status === 403) return 0;
  const steps = (events.parse(body).items ?? []).filter(({ reason }) => AUTO_REPAIR_STEP.test(reason));
  return Math.max(0, ...steps.map(({ lastTimestamp, eventTime }) => Date.parse(lastTimestamp ?? eventTime ?? '') || 0));
}
