import { ComputeManagementClient } from '@azure/arm-compute';
import { type AgentPool, ContainerServiceClient } from '@azure/arm-containerservice';
import { createHttpHeaders, createPipelineRequest, type HttpMethods } from '@azure/core-rest-pipeline';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { AzureEmulator } from '../../../emulator/azure/azure.js';
import type { ClusterOptions } from '../../../emulator/azure/profile.js';
import { VirtualClock } from '../../../emulator/clock.js';
import type { BootedMachine, Kubelets } from '../../../emulator/machine.js';
import type { NapAddOn } from '../../../emulator/nap/contract.js';
import { inProcessTransport } from '../../../emulator/transport.js';
import { samplePriceRows, sampleSkus } from '../../../shared/catalog/sample.js';

export const MINUTE = 60_000;
export const ARM = 'https://management.test';
export const DEMO = ['demo-rg', 'demo'] as const;

/** Emulated Azure with one cluster, and the real SDK clients. `nodes` holds the kubelets that run, unless a Kubernetes is given. */
export function createRig(
  options: Partial<ClusterOptions> = {},
  seed = 1,
  kubernetes?: { clock: VirtualClock; kubelets: Kubelets; nap?: NapAddOn },
) {
  const clock = kubernetes?.clock ?? new VirtualClock();
  const generator = xoroshiro128plus(seed);
  generator.jump();
  const random = () => uniformFloat64(generator);
  const azure = new AzureEmulator({ clock, random, secret: 'secret', skus: sampleSkus(), prices: samplePriceRows() });
  const nodes = new Map<string, BootedMachine>();
  const kubelets = kubernetes?.kubelets ?? {
    start: (machine: BootedMachine) => void nodes.set(machine.name, machine),
    stop: (name: string) => void nodes.delete(name),
  };
  const controlPlane = {
    server: 'https://demo.test',
    certificateAuthority: 'a certificate',
    kubelets,
    nap: kubernetes?.nap,
  };
  const cluster = azure.addCluster({ name: 'demo', ...options }, controlPlane);
  const hosts = new Map([
    ['management.test', azure.arm],
    ['prices.test', azure.prices],
  ]);
  const transport = inProcessTransport(clock, hosts);
  const clientOptions = { endpoint: ARM, httpClient: transport, retryOptions: { maxRetries: 0 } };
  const aksIn = (id: string) => new ContainerServiceClient(azure.identity.credential, id, clientOptions);
  const aks = aksIn(cluster.profile.subscriptionId);
  const get = (name = 'work') => aks.agentPools.get(...DEMO, name);
  const put = async (pool: AgentPool = {}, conditions = {}, name = 'work') => {
    const body = { vmSize: 'Standard_D4s_v5', mode: 'User', count: 1, ...pool };
    const poller = aks.agentPools.createOrUpdate(...DEMO, name, body, conditions);
    await poller.submitted();
    return { poller };
  };
  return {
    clock,
    azure,
    cluster,
    controlPlane,
    transport,
    aks,
    aksIn,
    compute: new ComputeManagementClient(azure.identity.credential, cluster.profile.subscriptionId, clientOptions),
    get,
    put,
    nodes: (pool = 'work') => [...nodes.values()].filter(({ labels }) => labels.agentpool === pool),
    machines: async (name = 'work') => (await all(aks.machines.list(...DEMO, name))).map((vm) => vm.name as string),
    deleteMachines: (machineNames: string[]) =>
      aks.agentPools.deleteMachines(...DEMO, 'work', { machineNames }).submitted(),
    async change(changes: AgentPool, name = 'work') {
      const pool = await get(name);
      return put({ ...pool, ...changes }, { ifMatch: pool.eTag }, name);
    },
    async settled(pool: AgentPool = {}) {
      await put(pool);
      await clock.advance(5 * MINUTE);
      return get();
    },
    send: (url: string, headers = {}, method: HttpMethods = 'GET') =>
      transport.sendRequest(createPipelineRequest({ url, method, headers: createHttpHeaders(headers) })),
  };
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}
