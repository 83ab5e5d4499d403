import { aDeployment, aNodeClass, aNodePool } from '../../support/objects.js';
import { ON_DEMAND, ofSizes, viewOf } from '../../support/scene.js';
import type { Rig } from './rig.js';

/** One cluster of the app, as its operator sees and steers it. */
export function clusterView(rig: Rig, name: string) {
  const { kubernetes, azure, running, nodes } = viewOf(rig.world, name);
  const api = (method: string, path: string, body?: object) => rig.http(method, `/api/clusters/${name}${path}`, body);
  const read = async (id: string) => (await api('GET', `/workflows/${id}`)).body;
  const until = (id: string, holds: (workflow) => unknown) =>
    rig.until(async () => {
      const workflow = await read(id);
      return holds(workflow) && workflow;
    }, 1000);
  const apply = (replicas: number, { nodePool = {}, pod = {} } = {}) =>
    kubernetes.apply(
      aNodeClass(),
      aNodePool({ requirements: [ON_DEMAND, ofSizes('D2s_v5')], limits: { cpu: 64 }, ...nodePool }),
      aDeployment({ replicas, cpu: 1.2, ...pod }),
    );
  return {
    name,
    kubernetes,
    azure,
    running,
    nodes,
    api,
    read,
    until,
    /** Each replica needs a node of its own. */
    apply,
    async deploy(replicas: number, options = {}) {
      apply(replicas, options);
      await rig.publish(name, 'Joiner.Scale.Requested');
      await rig.until(() => running().length === replicas);
    },
    machines: () => azure.machines().map((machine) => machine.name),
    async start(request: object): Promise<string> {
      const { status, body } = await api('POST', '/workflows', request);
      expect([status, body.detail]).toEqual([202, undefined]);
      return body.id;
    },
    steer: async (id: string, verb: string) => (await api('POST', `/workflows/${id}/${verb}`)).status,
    outcome: (id: string) => until(id, ({ status }) => status !== 'running'),
    /** The newest workflow of a type, once the API lists one. */
    listed: (type: string) =>
      rig.until(async () => (await api('GET', '/workflows')).body.workflows.find((each) => each.type === type), 2000),
  };
}

export type ClusterView = ReturnType<typeof clusterView>;
