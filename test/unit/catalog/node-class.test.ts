import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { AgentPools } from '../../../shared/azure/agent-pools.js';
import { newPoolModel, resizedPoolModel } from '../../../shared/azure/pool-model.js';
import { agentPoolPreviewPolicy } from '../../../shared/azure/preview.js';
import { listOfferings } from '../../../shared/catalog/offerings.js';
import { DEFAULT_TRAITS } from '../../../shared/catalog/traits.js';
import { GIB, MIB } from '../../../shared/model/resources.js';
import { poolSpecOf } from '../../../shared/provider/agent-pools/spec.js';
import { plan } from '../../../shared/scheduling/planner.js';
import { createRig, DEMO, MINUTE } from '../../emulator/azure/rig.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { aNodeClass, aNodePool, aPod, clusterOf } from '../../support/objects.js';

const SOFT = {
  softEvictionThreshold: { memoryAvailable: '400Mi' },
  softEvictionGracePeriod: { memoryAvailable: '1m' },
};
const OVERRIDES = {
  kubeReserved: { cpuMillicores: 300, memoryMB: 2000 },
  hardEvictionThreshold: { memoryAvailable: '200Mi', nodeFsAvailable: '20Gi' },
  ...SOFT,
};

const classOf = (config, spec = {}) =>
  aNodeClass({ spec, annotations: config && { 'joiner/kubelet-config': JSON.stringify(config) } });

function offer(nodeClass, { hardened = false, sizes = [aSize()], learned = {} } = {}) {
  const { nodePools, nodeClasses, problems } = clusterOf(aNodePool(), nodeClass);
  expect(problems).toEqual([]);
  return listOfferings(
    nodePools[0],
    nodeClasses[0],
    aMarket({ sizes, learned, traits: { ...DEFAULT_TRAITS, hardened } }),
  );
}

describe('planning', () => {
  it.each([
    [false, 3700, 2200, 20],
    [true, 3600, 2500, 21],
  ])("withholds the overrides, and the system's share if hardened (%s)", (hardened, cpu, memoryMiB, storageGiB) => {
    expect(offer(classOf(OVERRIDES), { hardened })[0].allocatable).toMatchObject({
      cpu,
      memory: (15155 - memoryMiB) * MIB,
      'ephemeral-storage': 128e9 - storageGiB * GIB,
    });
  });

  it('learns allocatable apart for other reservations, but not for soft thresholds', () => {
    const learned = { 'Standard_D4s_v5/250/128/standard': { cpu: 1234 } };
    const cpu = [SOFT, OVERRIDES].map((config) => offer(classOf(config), { learned })[0].allocatable.cpu);
    expect(cpu).toEqual([1234, 3700]);
  });

  it.each([
    [classOf(SOFT), [2, 4]],
    [classOf({ kubeReserved: { memoryMB: 8000 } }), [4, 8]],
    [classOf(undefined, { localDNS: { mode: 'Required' } }), [4, 8]],
    [classOf(undefined, { artifactStreaming: { enabled: true } }), [2, 4]],
    [classOf(undefined, { fipsMode: 'FIPS' }), [2, 4]],
    [classOf(undefined, { fipsMode: 'FIPS', imageFamily: 'AzureLinux' }), [2, 4, 8]],
  ])('offers only the sizes that the class can have (%#)', (nodeClass, vCpus) => {
    const sizes = [aSize({ vCpus: 2 }), aSize(), aSize({ vCpus: 8, arch: 'arm64' })];
    expect([...new Set(offer(nodeClass, { sizes, hardened: true }).map(({ size }) => size.vCpus))]).toEqual(vCpus);
  });

  it('names the setting that rules out every size', () => {
    const cluster = clusterOf(aNodePool(), classOf({ kubeReserved: { cpuMillicores: 99_000 } }), aPod());
    const { unschedulable } = plan({ cluster, pods: cluster.pods, fleet: [], market: aMarket() });
    expect(unschedulable[0].reasons[0].message).toMatch(/kubeReserved.cpuMillicores leaves pods no CPU/);
  });
});

describe('the agent pool', () => {
  /** `sent` holds the requests as they leave the pipeline. */
  function connect({ refusesPreview = false } = {}) {
    const rig = createRig();
    const sent = [];
    rig.aks.pipeline.addPolicy(agentPoolPreviewPolicy(rig.clock));
    const wire = {
      name: 'wire',
      sendRequest: async (request, next) => {
        const preview = request.url.includes('-preview');
        sent.push({ method: request.method, preview, body: request.body && JSON.parse(request.body).properties });
        const bodyAsText = '{"error":{"code":"InvalidApiVersionParameter"}}';
        return preview && refusesPreview
          ? { request, status: 400, headers: createHttpHeaders(), bodyAsText }
          : next(request);
      },
    };
    rig.aks.pipeline.addPolicy(wire, { afterPolicies: ['agentPoolPreview'] });
    const put = async (model) => {
      await rig.put(model);
      await rig.clock.advance(5 * MINUTE);
    };
    const create = (nodeClass) => put(newPoolModel({ spec: poolSpecOf(offer(nodeClass)[0], {}), count: 1, tags: {} }));
    const grow = async () => put(resizedPoolModel(await rig.get(), 2, {}));
    return { rig, sent, create, grow, puts: () => sent.filter(({ method }) => method === 'PUT') };
  }

  it("gets every setting of the class, in the API's spelling, on creation and growth", async () => {
    const { create, grow, puts } = connect();
    const root = { zone: '.', protocol: 'ForceTCP', cacheDuration: '1h', serveStaleDuration: '30s' };
    await create(
      classOf(undefined, {
        imageFamily: 'AzureLinux',
        osDiskSizeGB: 64,
        maxPods: 40,
        fipsMode: 'FIPS',
        security: { encryptionAtHost: true, trustedLaunch: { vtpm: true } },
        kubelet: { failSwapOn: false, containerLogMaxSize: '20Mi', podPidsLimit: 500 },
        linuxOSConfig: {
          swapFileSize: '2Gi',
          transparentHugePageEnabled: 'never',
          sysctls: {
            netIPv4TCPKeepaliveIntvl: 30,
            netIPv4IPLocalPortRange: '2000 65000',
            netIPv4TCPTwReuse: true,
            vmSwappiness: 0,
          },
        },
        localDNS: { mode: 'Required', kubeDNSOverrides: [root, { zone: 'cluster.local' }] },
        artifactStreaming: { enabled: true },
      }),
    );
    await grow();
    const body = {
      osSKU: 'AzureLinux',
      osDiskSizeGB: 64,
      maxPods: 40,
      enableFIPS: true,
      enableEncryptionAtHost: true,
      securityProfile: { enableVTPM: true },
      kubeletConfig: { failSwapOn: false, containerLogMaxSizeMB: 20, podMaxPids: 500 },
      linuxOSConfig: {
        swapFileSizeMB: 2048,
        transparentHugePageEnabled: 'never',
        sysctls: {
          netIpv4TcpkeepaliveIntvl: 30,
          netIpv4IpLocalPortRange: '2000 65000',
          netIpv4TcpTwReuse: true,
          vmSwappiness: 0,
        },
      },
      localDNSProfile: {
        mode: 'Required',
        kubeDNSOverrides: {
          '.': { protocol: 'ForceTCP', cacheDurationInSeconds: 3600, serveStaleDurationInSeconds: 30 },
        },
      },
      artifactStreamingProfile: { enabled: true },
    };
    expect(puts()).toMatchObject([
      { preview: false, body },
      { preview: false, body },
    ]);
  });

  it.each([undefined, { allowedUnsafeSysctls: ['net.*'] }])(
    'keeps its preview fields beside kubelet %j',
    async (kubelet) => {
      const { rig, create, grow, puts } = connect();
      rig.cluster.subscription.registerFeature('CustomNodeConfigPreview');
      await create(classOf(OVERRIDES, { kubelet }));
      await grow();
      const expected = [true, { ...kubelet, ...OVERRIDES }];
      expect(puts().map(({ preview, body }) => [preview, body.kubeletConfig])).toEqual([expected, expected]);
      const listed = (
        await new AgentPools(rig.aks, rig, { resourceGroup: DEMO[0], resourceName: DEMO[1] }).list()
      ).find(({ name }) => name === 'work');
      expect(listed.count).toBe(2);
      expect(listed.kubeletOverrides).toEqual(OVERRIDES);
      expect(rig.nodes()[0].allocatable.cpu).toBe('3700m');
    },
  );

  it('grows where the preview API is refused, which is asked once an hour', async () => {
    const { rig, sent, create, grow } = connect({ refusesPreview: true });
    await create(classOf(undefined));
    await grow();
    expect((await rig.get()).count).toBe(2);
    expect(sent.filter(({ preview }) => preview)).toHaveLength(1);
    await rig.clock.advance(60 * MINUTE);
    await rig.get();
    expect(sent.filter(({ preview }) => preview)).toHaveLength(2);
  });
});
