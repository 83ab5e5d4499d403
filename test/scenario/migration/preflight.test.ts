import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { loadAll } from 'js-yaml';
import { parseClusterFeatures } from '../../../shared/azure/cluster-features.js';
import { checkJoiner } from '../../../shared/migration/preflight/joiner.js';
import { checkNap } from '../../../shared/migration/preflight/nap.js';
import { allows } from '../../../shared/model/azure-role.js';
import { describeNeed, KUBERNETES_NEEDS } from '../../../shared/model/kubernetes-role.js';
import { aScene } from '../../support/scene.js';

const CLUSTERS = 'Microsoft.ContainerService/managedClusters';
const AZURE_CNI = { networkPlugin: 'azure' };

const aPool = (fields = {}) => ({ name: 'apps', tags: {}, taints: [], ...fields });
const remarks = ({ checks }) =>
  checks.filter(({ status }) => status !== 'pass').map(({ code, status }) => `${code} ${status}`);

function factsOf({ properties = {}, cluster = {}, ...reads }) {
  const body = { properties: { networkProfile: AZURE_CNI, aadProfile: { managed: true }, ...properties } };
  return {
    installation: 'joiner',
    cluster: { value: { pools: [], ...parseClusterFeatures({ body, stopped: false }), ...cluster } },
    permissions: { value: [{ actions: ['*'], notActions: [] }] },
    denied: { value: [] },
    missingCrds: { value: [] },
    karpenters: { value: [] },
    catalog: { value: { quota: { cores: 100 } } },
    ...reads,
  };
}

const network = (fields) => ({ properties: { networkProfile: { ...AZURE_CNI, ...fields } } });
const pools = (...all) => ({ cluster: { pools: all.map(aPool) } });

it.each([
  ['Windows fail', pools({ windows: true })],
  ['DynamicIpAllocation fail', pools({ podSubnetId: 'pods' })],
  ['IPv6 fail', network({ ipFamilies: ['IPv4', 'IPv6'] })],
  ['Calico fail', network({ networkPolicy: 'calico' })],
  ['NetworkPlugin fail', network({ networkPlugin: 'kubenet' })],
  ['LoadBalancer fail', network({ loadBalancerSku: 'Basic' })],
  ['ServicePrincipal fail', { properties: { servicePrincipalProfile: { clientId: '1234' } } }],
  ['KubernetesRbac fail', { properties: { enableRBAC: false } }],
  ['ClusterState fail', { cluster: { stopped: true } }],
  ['ClusterWrite fail', { permissions: { value: [{ actions: ['*/read'], notActions: [] }] } }],
  ['OtherProvisioner fail', { karpenters: { value: ['karpenter'] } }],
  ['NetworkPlugin warning', network({ networkPlugin: 'none' })],
  ['ClusterAutoscaler warning', pools({ autoscaled: true })],
  ['StaticBlockAllocation warning', pools({ podSubnetId: 'pods', podIpAllocationMode: 'StaticBlock' })],
  [
    'KubeletConfig warning',
    { properties: { agentPoolProfiles: [{ name: 'apps', kubeletConfig: { podMaxPids: 9 } }] } },
  ],
  ['DiskEncryptionSet warning', { properties: { diskEncryptionSetID: 'set' } }],
  ['CustomCaTrust warning', { properties: { securityProfile: { customCATrustCertificates: ['AA=='] } } }],
  ['HttpProxy warning', { properties: { httpProxyConfig: { httpsProxy: 'http://proxy.test' } } }],
  ['PrivateCluster warning', { properties: { apiServerAccessProfile: { enablePrivateCluster: true } } }],
])('NAP: %s, with a fix', (remark, facts) => {
  const verdict = checkNap(factsOf(facts));
  expect(remarks(verdict)).toEqual([remark]);
  expect(verdict.ready).toBe(remark.endsWith('warning'));
  expect(verdict.checks.filter(({ fix }) => fix)).toHaveLength(1);
});

it('takes the client id msi for a managed identity, and the lease of NAP for no other provisioner', () => {
  const properties = { servicePrincipalProfile: { clientId: 'msi' } };
  const facts = factsOf({ properties, cluster: { napEnabled: true }, karpenters: { value: ['kube-system'] } });
  expect(remarks(checkNap(facts))).toEqual([]);
});

it.each([
  [['Identity fail'], { properties: { aadProfile: null } }],
  [[], { properties: { aadProfile: null }, hasKubeconfig: true }],
  [['Identity warning'], { properties: { aadProfile: null }, acceptAdminCredential: true }],
  [[], { acceptAdminCredential: true }],
  [['Crds fail'], { missingCrds: { value: ['NodePool'] } }],
  [['Quota fail'], { catalog: { value: { quota: { cores: 0 } } } }],
  [['Quota warning'], { catalog: { value: { quota: {} } } }],
  [['PoolSlots warning'], pools(...Array(80).fill({}))],
  [['PoolSlots fail'], pools(...Array(90).fill({}))],
  [['Rivals fail'], pools({ autoscaled: true })],
  [[], { ...pools({ autoscaled: true }), acceptAutoscaler: true }],
  [['Rivals warning'], { karpenters: { error: 'timed out' } }],
  [['AzurePermissions warning'], { permissions: { error: 'throttled' } }],
])('Joiner: %j (case %#)', (expected, facts) => {
  expect(remarks(checkJoiner(factsOf(facts)))).toEqual(expected);
});

describe('permissions', () => {
  it('lets one role give what the notActions of another take away', () => {
    const most = { actions: ['microsoft.containerservice/*'], notActions: ['*/agentPools/*'] };
    const action = `${CLUSTERS}/agentPools/write`;
    expect(allows([most], `${CLUSTERS}/write`)).toBe(true);
    expect(allows([most], action)).toBe(false);
    expect(allows([most, { actions: [action], notActions: [] }], action)).toBe(true);
  });

  it('matches wildcards as a regular expression would', () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    const property = fc.property(text('a', 'B', '*'), text('A', 'b'), (pattern, action) => {
      const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`, 'i').test(action);
      expect(allows([{ actions: [pattern], notActions: [] }], action)).toBe(expected);
    });
    fc.assert(property, { seed: 7, numRuns: 500 });
  });

  it('asks Kubernetes about exactly the rights of the role joiner', () => {
    const roles = loadAll(readFileSync('infra/rbac.yaml', 'utf8'));
    const granted = roles
      .find(({ metadata }) => metadata.name === 'joiner')
      .rules.flatMap(({ apiGroups, resources, verbs }) =>
        resources.flatMap((resource) => verbs.map((verb) => `${apiGroups} ${verb} ${resource}`)),
      );
    expect(KUBERNETES_NEEDS.map((need) => `${need.group} ${describeNeed(need)}`).sort()).toEqual(granted.sort());
  });
});

it('answers over HTTP with what Azure and Kubernetes say, whichever read fails', async () => {
  const { world, azure, kubernetes } = await aScene({ clusters: [{ name: 'demo', ipv6: true, httpProxy: true }] });
  const ask = async () => (await world.http('GET', '/api/clusters/demo/preflight')).body;
  const healthy = await ask();
  expect(remarks(healthy.nap)).toEqual(['IPv6 fail', 'HttpProxy warning']);
  expect(remarks(healthy.joiner)).toEqual([]);

  azure.withholdActions(`${CLUSTERS}/agentPools/delete`);
  kubernetes.deny({ resource: 'leases' });
  const { joiner } = await ask();
  expect(remarks(joiner)).toEqual(['AzurePermissions fail', 'KubernetesPermissions fail', 'Rivals warning']);
  expect(joiner.checks.map(({ message }) => message).join()).toMatch(/agentPools\/delete,.*may not list leases/);

  azure.withholdActions(`${CLUSTERS}/read`);
  const blind = await ask();
  expect(remarks(blind.nap)).toEqual(['ClusterState fail']);
  expect(blind.joiner.checks).toContainEqual(expect.objectContaining({ code: 'Crds', status: 'pass' }));
});
