import { z } from 'zod';
import type { KubeletConfig } from '../model/hardening.js';
import type { KubernetesApi } from './api.js';
import { pathOf } from './kinds.js';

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
