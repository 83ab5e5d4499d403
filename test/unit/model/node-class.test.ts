import fc from 'fast-check';
import { describeProblem } from '../../../shared/model/parse/cluster.js';
import { aNodeClass, clusterOf } from '../../support/objects.js';

const RUNS = { seed: 6, numRuns: 150 };
const withSpec = (spec) => clusterOf(aNodeClass({ spec }));
const withConfig = (config) =>
  clusterOf(
    aNodeClass({
      annotations: { 'joiner/kubelet-config': typeof config === 'string' ? config : JSON.stringify(config) },
    }),
  );
const soft = (threshold, grace, signal = 'memoryAvailable') => ({
  softEvictionThreshold: { [signal]: threshold },
  softEvictionGracePeriod: { [signal]: grace },
});
const hard = (threshold, signal = 'memoryAvailable') => ({ hardEvictionThreshold: { [signal]: threshold } });
const zones = (root = {}) => [{ zone: '.', ...root }, { zone: 'cluster.local' }];

function expectRefusal({ problems, nodeClasses }, cause) {
  expect(nodeClasses).toEqual([]);
  expect(problems.map(describeProblem)).toEqual([expect.stringMatching(cause)]);
}

describe('the spec', () => {
  it.each(['202602.03.0', ' AKSUbuntu-2204gen2containerd-202602.03.0', 'AKSAzureLinux-V3gen2-202602.03.0'])(
    'reduces imageVersion %j to its release',
    (imageVersion) => {
      expect(withSpec({ imageVersion })).toMatchObject({
        problems: [],
        nodeClasses: [{ imageVersion: '202602.03.0' }],
      });
    },
  );

  it('takes empty settings for absent ones, so that they replace no node', () => {
    const blank = { imageVersion: 'latest', linuxOSConfig: { sysctls: {} }, artifactStreaming: { enabled: false } };
    expect(withSpec(blank).nodeClasses).toEqual(withSpec({}).nodeClasses);
    expect(withConfig({ kubeReserved: {}, hardEvictionThreshold: null }).nodeClasses).toEqual(withSpec({}).nodeClasses);
  });

  it.each([
    [{ imageVersion: 202602.13 }, /imageVersion: 202602.13 is a number/],
    [{ imageVersion: '1.33.2' }, /imageVersion: "1.33.2" is not a release/],
    [{ imageID: '/subscriptions/s/images/mine' }, /imageID: a custom image is not supported/],
    [{ customImageTerm: { name: 'mine' } }, /customImageTerm: a custom image/],
    [{ linuxOSConfig: { swapFileSize: '2Gi' } }, /swapFileSize: needs spec.kubelet.failSwapOn: false/],
    [{ linuxOSConfig: { swapFileSize: 1500 } }, /give a unit/],
    [{ linuxOSConfig: { swapFileSize: '2GB' } }, /did you mean "2Gi"/],
    [{ linuxOSConfig: { sysctls: { netCoreSomaxconn: 128 } } }, /netCoreSomaxconn: must be at least 4096/],
    [{ linuxOSConfig: { sysctls: { netIpv4TcpTwReuse: true } } }, /did you mean "netIPv4TCPTwReuse"/],
    [{ linuxOSConfig: { sysctls: { netCoreRmemDefault: 4e5, netCoreRmemMax: 3e5 } } }, /not exceed netCoreRmemMax/],
    [{ linuxOSConfig: { sysctls: { netIPv4IPLocalPortRange: '80 65000' } } }, /PortRange: "80 65000"/],
    [{ localDNS: { mode: 'Required', kubeDNSOverrides: [{ zone: '.' }] } }, /kubeDNSOverrides: must list/],
    [
      { localDNS: { mode: 'Required', vnetDNSOverrides: zones({ forwardDestination: 'ClusterCoreDNS' }) } },
      /vnetDNSOverrides\[0\].forwardDestination: must be VnetDNS/,
    ],
    [{ kubelet: { allowedUnsafeSysctls: ['preview:{}'] } }, /allowedUnsafeSysctls\[0\]: must be a sysctl/],
  ])('refuses %j', (spec, cause) => expectRefusal(withSpec(spec), cause));
});

describe('joiner/kubelet-config', () => {
  it.each([
    { kubeReserved: { cpuMillicores: 140, memoryMB: 750 }, ...hard('100Mi'), ...soft('101Mi', '30s') },
    { ...hard('20000', 'nodeFsInodesFree'), ...soft('6%', '1m30s', 'nodeFsInodesFree') },
    { ...soft('', ''), evictionMaxPodGracePeriodInSeconds: 0 },
  ])('keeps %j, however the file was saved', (config) => {
    const saved = `\uFEFF  ${JSON.stringify(config, null, '\t').replaceAll('\n', '\r\n')}\r\n`;
    expect(withConfig(saved).problems).toEqual([]);
    expect(withConfig(saved).nodeClasses[0].kubeletOverrides).toEqual(config);
  });

  it.each([
    [{ kubeReserved: { cpuMillicores: 139 } }, /kubelet-config.kubeReserved.cpuMillicores: must be at least 140/],
    [{ kubeReserved: { memoryMB: '1Gi' } }, /memoryMB: expected a/],
    [{ kubeReserved: { memoryMb: 800 } }, /did you mean "memoryMB"/],
    [hard('99Mi'), /memoryAvailable: "99Mi" must be at least 100Mi/],
    [hard('500MB'), /did you mean "500Mi"/],
    [hard(''), /cannot switch hard eviction off/],
    [hard('9%', 'nodeFsAvailable'), /from 10% to 100%/],
    [hard('1Gi', 'nodeFsInodesFree'), /not a number of inodes/],
    [{ ...hard('1Gi'), ...soft('1024Mi', '30s') }, /must be above hardEvictionThreshold.memoryAvailable/],
    [soft('10%', '2m', 'nodeFsAvailable'), /above AKS's hard threshold, which is 10%/],
    [soft('1Gi', undefined), /softEvictionGracePeriod.memoryAvailable: is required/],
    [soft(undefined, '1m'), /softEvictionThreshold.memoryAvailable: is required/],
    [soft('', '1m'), /softEvictionThreshold.memoryAvailable: is empty/],
    [soft('1Gi', '29s'), /at least 30s/],
    [soft('1Gi', '1d'), /not a duration/],
    [{ systemReserved: {} }, /managed by AKS/],
    [{ podMaxPids: 100 }, /belongs in spec.kubelet.podPidsLimit/],
    ['{"kubeReserved": {},}', /is not JSON/],
    ['[]', /expected a mapping, found a list/],
    ['['.repeat(9000), /limit of 8192/],
  ])('refuses case %#', (config, cause) => expectRefusal(withConfig(config), cause));

  it('accepts a soft threshold just when it is above the hard one, whatever their units', () => {
    const size = fc.tuple(fc.integer({ min: 1, max: 8 }), fc.constantFrom([1, 'Gi'], [1024, 'Mi'], [1024 ** 2, 'Ki']));
    const written = ([gib, [scale, unit]]) => `${gib * scale}${unit}`;
    fc.assert(
      fc.property(size, size, (a, b) => {
        expect(withConfig({ ...soft(written(a), '30s'), ...hard(written(b)) }).nodeClasses).toHaveLength(
          a[0] > b[0] ? 1 : 0,
        );
      }),
      RUNS,
    );
  });

  it('either reads any JSON or refuses it by name', () => {
    const key = fc.constantFrom(
      'kubeReserved',
      'hardEvictionThreshold',
      'softEvictionThreshold',
      'memoryAvailable',
      'memoryMB',
      '__proto__',
    );
    const value = fc.jsonValue({ maxDepth: 1 });
    fc.assert(
      fc.property(fc.dictionary(key, fc.oneof(value, fc.dictionary(key, value))), (config) => {
        const { problems, nodeClasses } = withConfig(config);
        expect(nodeClasses).toHaveLength(problems.length > 0 ? 0 : 1);
        for (const { field } of problems) expect(field).toMatch(/^metadata.annotations.joiner\/kubelet-config\./);
      }),
      RUNS,
    );
  });
});
