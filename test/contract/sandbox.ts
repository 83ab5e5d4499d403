import { randomUUID } from 'node:crypto';
import { type Kind, type KubernetesApi, pathOf } from '../../shared/kubernetes/api.js';
import { readCluster } from '../../shared/kubernetes/read.js';
import { customResourceDefinitions } from '../../shared/model/crds.js';
import { until } from './cluster/control-plane.js';

export function soon<Value>(what: string, probe: () => Promise<Value>) {
  return until(what, probe, { limitMs: 20_000, everyMs: 25 });
}

export async function installCrd(api: KubernetesApi, kind: Kind) {
  const definition = customResourceDefinitions().find(({ spec }) => spec.names.kind === kind);
  await api.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definition);
  await soon(`${kind} is served`, async () => (await api.request('GET', pathOf(kind), undefined, [404])).status < 300);
}

/** One test's share of a cluster: a namespace, and a Node and a NodePool of the same name. No kubelet runs. */
export class Sandbox {
  readonly name = `test-${randomUUID().slice(0, 8)}`;
  readonly nodePath = pathOf('Node', { name: this.name });
  readonly poolPath = pathOf('NodePool', { name: this.name });

  constructor(private readonly api: KubernetesApi) {}

  path(kind: Kind, name?: string) {
    return pathOf(kind, { namespace: this.name, name });
  }

  /** The answer, whatever its status. */
  send(method: string, path: string, body?: object) {
    return this.api.request(method, path, body, [400, 403, 404, 409, 410, 422, 429, 500]);
  }

  async statusOf(method: string, path: string, body?: object) {
    return (await this.send(method, path, body)).status;
  }

  async get(path: string) {
    return (await this.api.request('GET', path)).body;
  }

  async post(path: string, body: object) {
    return (await this.api.request('POST', path, body)).body;
  }

  async patch(path: string, body: object) {
    return (await this.api.request('PATCH', path, body)).body;
  }

  /** Ready, and open only to pods that select it. */
  async addNode(spec = {}) {
    const room = { cpu: '2', memory: '4Gi', pods: '30' };
    await this.post(pathOf('Node'), {
      metadata: { name: this.name, labels: { sandbox: this.name } },
      spec,
      status: { capacity: room, allocatable: room, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    await soon('the node loses its not-ready taint', async () =>
      (await this.node()).taints.every(({ key }) => key !== 'node.kubernetes.io/not-ready'),
    );
  }

  async node() {
    return (await readCluster(this.api, { Node: { fieldSelector: `metadata.name=${this.name}` } })).nodes[0];
  }

  addPod(name: string, { labels = { app: 'web' }, resources = {}, finalizers = [], ...spec } = {}) {
    return this.post(this.path('Pod'), {
      metadata: { name, labels: { ...labels, sandbox: this.name }, finalizers },
      spec: { containers: [{ name: 'app', image: 'app', resources }], nodeSelector: { sandbox: this.name }, ...spec },
    });
  }

  async addRunningPod(name: string, { ready = true, ...fields } = {}) {
    await this.addPod(name, { nodeName: this.name, ...fields });
    return this.setPodStatus(name, {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    });
  }

  setPodStatus(name: string, status: object) {
    return this.patch(`${this.path('Pod', name)}/status`, { status });
  }

  async pods(selectors = {}) {
    // Selecting by `metadata.namespace` makes kube-apiserver 1.34 lose its place between pages.
    const labelSelector = [`sandbox=${this.name}`, selectors.labelSelector].filter(Boolean).join(',');
    const { pods, problems } = await readCluster(this.api, { Pod: { ...selectors, labelSelector } });
    expect(problems).toEqual([]);
    return pods;
  }

  async pod(name: string) {
    return (await this.pods({ fieldSelector: `metadata.name=${name}` }))[0];
  }

  /** Covers the pods so far, and waits until its controller has counted them. */
  async addBudget(name: string, spec: object) {
    const selector = { matchLabels: { app: 'web' } };
    await this.post(this.path('PodDisruptionBudget'), { metadata: { name }, spec: { selector, ...spec } });
    const path = this.path('PodDisruptionBudget', name);
    const pods = await this.pods();
    const ready = pods.filter((pod) => pod.ready).length;
    await soon('the budget has counted its pods', async () => {
      const { status } = await this.get(path);
      return status.expectedPods === pods.length && status.currentHealthy === ready;
    });
  }

  evict(name: string, deleteOptions = {}) {
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name }, deleteOptions };
    return this.send('POST', `${this.path('Pod', name)}/eviction`, eviction);
  }

  nodePool(spec = {}) {
    const nodeClassRef = { group: 'karpenter.azure.com', kind: 'AKSNodeClass', name: 'default' };
    return {
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodePool',
      metadata: { name: this.name },
      spec: { template: { spec: { nodeClassRef, requirements: [] } }, ...spec },
    };
  }
}
