import { readFileSync } from 'node:fs';
import { bindPod, mayBindPods } from '../../../shared/kubernetes/pods.js';
import { findKarpenters, readCluster } from '../../../shared/kubernetes/read.js';
import { aNodePool } from '../../support/objects.js';
import { clientFor } from '../client.js';
import { kubernetesContract } from '../kubernetes-contract.js';
import { soon } from '../sandbox.js';
import { type ControlPlane, startControlPlane } from './control-plane.js';

describe('a real control plane', () => {
  let plane: ControlPlane;

  beforeAll(async () => {
    plane = await startControlPlane();
  });

  afterAll(() => plane?.stop());

  kubernetesContract(() => readFileSync(plane.kubeconfig, 'utf8'));

  it('sizes a node group with kubectl scale', async () => {
    await plane.apply(aNodePool({ name: 'workers', spec: { replicas: 2 } }));
    await plane.kubectl('scale', 'nodepool', 'workers', '--replicas=5');

    const { nodePools } = await readCluster(clientFor(readFileSync(plane.kubeconfig, 'utf8')), { NodePool: {} });
    expect(nodePools.find(({ name }) => name === 'workers').replicas).toBe(5);
  });

  // The built-in API has no authorisation, so this is no part of the shared contract.
  it('lets Joiner bind pods only once the optional role is granted', async () => {
    const api = clientFor(readFileSync(plane.userKubeconfig, 'utf8'));
    const grant = (role: string) =>
      plane.kubectl('create', 'clusterrolebinding', role, `--clusterrole=${role}`, '--user=joiner');
    await plane.kubectl('apply', '-f', 'infra/rbac.yaml');
    await expect(readCluster(api, { NodePool: {} })).rejects.toThrow('answered 403');

    await grant('joiner');
    await soon('the role lets Joiner look for leases', () => findKarpenters(api, Date.now()).catch(() => false));
    expect(await mayBindPods(api)).toBe(false);
    await expect(bindPod(api, { namespace: 'default', name: 'web' }, 'node')).rejects.toThrow('answered 403');

    await grant('joiner-binding');
    await soon('Joiner may bind pods', () => mayBindPods(api));
  });
});
