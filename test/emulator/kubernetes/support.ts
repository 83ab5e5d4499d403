import { VirtualClock } from '../../../emulator/clock.js';
import { BuiltInCluster } from '../../../emulator/kubernetes/cluster.js';

export const ZONE = 'topology.kubernetes.io/zone';
export const HOSTNAME = 'kubernetes.io/hostname';
export const PODS = '/api/v1/namespaces/default/pods';
export const MERGE = 'application/merge-patch+json';

export function aWorld(seed = 1) {
  const clock = new VirtualClock();
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const cluster = new BuiltInCluster({ clock, random });
  const call = async (method, path, body?, contentType = 'application/json') => {
    const response = await cluster.handle({
      method,
      url: new URL(path, 'https://127.0.0.1'),
      headers: { authorization: 'Bearer test', 'content-type': contentType },
      body: body === undefined ? '' : JSON.stringify(body),
    });
    return {
      ...response,
      body: response.headers['content-type'].includes('json') ? JSON.parse(response.body) : response.body,
    };
  };
  return {
    clock,
    cluster,
    call,
    seconds: (count) => clock.advance(count * 1000),
    evict: (name, deleteOptions = {}, query = '') =>
      call('POST', `${PODS}/${name}/eviction${query}`, { metadata: { name }, deleteOptions }),
    bind: (name, node, uid?) =>
      call('POST', `${PODS}/${name}/binding`, { metadata: { name, uid }, target: { name: node } }),
    nodeOf: (name) => cluster.get('Pod', name)?.spec.nodeName,
    running: () =>
      cluster.list('Pod').filter((pod) => pod.status.phase === 'Running' && !pod.metadata.deletionTimestamp),
    addNode: (name, { cpu = '4', memory = '16Gi', zone = 'eastus-1', labels = {}, ...rest } = {}) => {
      const allocatable = { cpu, memory, pods: '110' };
      cluster.kubelets.start({
        name,
        providerId: `azure:///${name}`,
        labels: { [ZONE]: zone, ...labels },
        taints: [],
        capacity: allocatable,
        allocatable,
        devices: {},
        maxDataDisks: 8,
        kubeletVersion: 'v1.34.3',
        preexisting: true,
        ...rest,
      });
    },
  };
}

function podSpec({ cpu = '100m', memory = '128Mi', limits = undefined, ports = undefined, ...spec }) {
  return {
    containers: [{ name: 'app', image: 'app', ports, resources: { requests: { cpu, memory }, limits } }],
    ...spec,
  };
}

export function aPod(name, { labels = { app: name }, annotations = undefined, namespace = undefined, ...spec } = {}) {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace, labels, annotations }, spec: podSpec(spec) };
}

export function aWorkload(kind, name, fields = {}, spec = {}) {
  const labels = { app: name };
  return {
    apiVersion: kind === 'Job' ? 'batch/v1' : 'apps/v1',
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec(spec) }, ...fields },
  };
}

export function aDeployment(name, replicas, spec = {}) {
  return aWorkload('Deployment', name, { replicas }, spec);
}

export function aDatabase(replicas, fields = {}) {
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { resources: { requests: { storage: '8Gi' } } } }];
  return aWorkload('StatefulSet', 'db', { replicas, volumeClaimTemplates, ...fields });
}

export function aBudget(name, app, spec) {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name },
    spec: { selector: { matchLabels: { app } }, ...spec },
  };
}
