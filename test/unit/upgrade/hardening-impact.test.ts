import fc from 'fast-check';
import { GIB } from '../../../shared/model/resources.js';
import { hardeningImpact } from '../../../shared/upgrade/hardening/impact.js';
import { aMarket } from '../../support/catalog.js';
import { aNode, aNodeClass, aNodePool, aPod, clusterOf } from '../../support/objects.js';

/** A Standard_D4s_v5 at 30 pods, which loses 1,302 MiB of its 15,000. */
function node(name, { labels = {}, pods = 30, hardened = false } = {}) {
  const allocatable = hardened
    ? { cpu: '3760m', memory: '13698Mi', 'ephemeral-storage': '89Gi', pods }
    : { cpu: '3860m', memory: '15000Mi', 'ephemeral-storage': '90Gi', pods };
  return aNode({
    name,
    pods,
    memory: '15750Mi',
    resources: { 'ephemeral-storage': '100Gi' },
    labels: {
      'kubernetes.azure.com/agentpool': name,
      'node.kubernetes.io/instance-type': 'Standard_D4s_v5',
      ...labels,
    },
    status: { allocatable },
  });
}

const impact = (objects, hardened = true, pools = undefined) =>
  hardeningImpact(clusterOf(aNodePool(), aNodeClass(), ...objects), aMarket(), hardened, pools);

it('says what each Linux pool loses, whoever owns it and whether or not its size is known', () => {
  const { hardening, warnings } = impact([
    node('a', { pods: 250, labels: { 'kubernetes.azure.com/mode': 'system' } }),
    node('b', { labels: { 'node.kubernetes.io/instance-type': 'Standard_X4' } }),
    node('c', { hardened: true }),
    node('d', { labels: { 'kubernetes.io/os': 'windows' } }),
  ]);
  expect(hardening).toMatchObject({
    addedHourlyCost: 0,
    pools: [
      { agentPool: 'a', system: true, lossPerNode: { cpuMillis: 100, memoryMiB: 575, storageMiB: 1024 } },
      { agentPool: 'b', lossPerNode: { memoryMiB: 1302 }, hostMemoryLimitMiB: 300 },
      { agentPool: 'c', lossPerNode: { cpuMillis: 0, memoryMiB: 0, storageMiB: 0 } },
    ],
  });
  expect(warnings[0]).toMatch(/host services together, at 300 MiB/);
});

it.each([
  ['cpu', { cpu: '3800m' }],
  ['memory', { memory: '14000Mi' }],
  ['ephemeral-storage', { resources: { 'ephemeral-storage': 89.5 * GIB } }],
])('buys a node for a pod that is left short of %s', (lacks, requests) => {
  const { hardening, launch } = impact([node('a'), aPod({ nodeName: 'a', ...requests })]);
  expect(hardening.displaced).toEqual([{ pod: 'default/pod', node: 'a', agentPool: 'a', lacks }]);
  expect(launch).toMatchObject([{ pods: ['default/pod'], hourlyCost: hardening.addedHourlyCost }]);
});

it('does not charge hardening for pods that were pending anyway', () => {
  expect(impact([aPod()])).toMatchObject({ launch: [{}], hardening: { addedHourlyCost: 0 } });
});

it('names a daemon pod that no longer fits, and leaves it out of the cost', () => {
  const daemon = aPod({ nodeName: 'a', memory: '14000Mi', owner: { kind: 'DaemonSet', name: 'agent' } });
  const { unschedulable, warnings } = impact([node('a'), daemon]);
  expect(unschedulable).toMatchObject([{ pod: 'default/pod', reasons: [{ code: 'NoLongerFits' }] }]);
  expect(warnings[0]).toMatch(/leaves out 1 pod/);
});

it("counts a pool's own kube-reserved, which hardening leaves alone", () => {
  const pools = [{ name: 'a', kubeletOverrides: { kubeReserved: { memoryMB: 900 } } }];
  expect(impact([node('a')], true, pools).hardening.pools[0].lossPerNode.memoryMiB).toBe(575);
});

it('frees the room when it is disabled', () => {
  const { hardening, placed, warnings } = impact([node('a', { hardened: true }), aPod({ memory: '14000Mi' })], false);
  expect(hardening.pools[0].lossPerNode).toEqual({ cpuMillis: -100, memoryMiB: -1302, storageMiB: -1024 });
  expect(hardening.addedHourlyCost).toBeLessThan(0);
  expect([placed, warnings]).toEqual([[{ pod: 'default/pod', node: 'a' }], []]);
});

it('leaves on a node what fits, displaces nothing that would, and finds the rest a place', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 2000, max: 3000 }), { minLength: 5, maxLength: 6 }), (sizes) => {
      const pods = sizes.map((mib, at) => aPod({ name: `p${at}`, nodeName: 'a', memory: `${mib}Mi` }));
      const { hardening, launch } = impact([node('a'), ...pods]);
      const displaced = hardening.displaced.map(({ pod }) => pod);
      const leaves = (_, at) => displaced.includes(`default/p${at}`);
      const free = 13698 - sizes.reduce((sum, mib, at) => sum + (leaves(mib, at) ? 0 : mib), 0);
      expect(free).toBeGreaterThanOrEqual(0);
      expect(Math.min(...sizes.filter(leaves))).toBeGreaterThan(free);
      expect(launch.flatMap(({ pods }) => pods).sort()).toEqual(displaced.sort());
    }),
    { seed: 6, numRuns: 25 },
  );
});
