import { execFileSync } from 'node:child_process';
import { noteHardening } from '../../../shared/model/hardening.js';
import { hardeningTags, outdatedByHardening } from '../../../shared/provider/agent-pools/hardening.js';
import { commandsFor } from '../../../shared/upgrade/hardening/commands.js';
import { verifyPools } from '../../../shared/upgrade/hardening/verify.js';

const seen = (...answers: boolean[]) =>
  answers.reduce((record, enabled, at) => noteHardening(record, enabled, at, at), { formatVersion: 1 });
const aPool = (fields = {}) => ({ name: 'apps', count: 1, labels: {}, tags: {}, taints: [], zones: [], ...fields });

it.each([
  { born: [], now: [true], outdated: false },
  { born: [], now: [false, true], outdated: true },
  { born: [true], now: [true, false], outdated: true },
  { born: [false], now: [false, true, false], outdated: true },
  { born: [false, true], now: [false, true, true], outdated: false },
  { born: [false, true], now: [], outdated: false },
])('finds a pool born after $born outdated after $now: $outdated', ({ born, now, outdated }) => {
  const pool = aPool({ tags: hardeningTags(seen(...born)) });
  expect(outdatedByHardening(pool, { hardening: seen(...now) }) !== undefined).toBe(outdated);
});

it('takes no answer that was asked for before a switch as another switch', () => {
  expect(noteHardening(seen(false, true), false, 0, 9)).toMatchObject({ enabled: true, switchedAtMs: 1 });
});

const STANDARD = { systemReserved: {}, evictionSoft: {}, enforceNodeAllocatable: ['pods'] };
const KEPT = { ...STANDARD, evictionSoft: { 'memory.available': '750Mi' } };

it.each([
  { hardened: true, cpu: 3760, reason: undefined },
  { hardened: true, cpu: 3860, reason: 'n withholds 140m of CPU, and a hardened node 240m' },
  { hardened: true, cpu: 3760, reserved: 240, reason: 'n withholds 240m of CPU, and a hardened node 340m' },
  { hardened: false, cpu: 3860, reason: 'allocatable does not show whether it keeps the soft eviction settings' },
  { hardened: false, config: STANDARD, reason: undefined },
  { hardened: false, config: KEPT, reason: 'n keeps soft eviction for memory.available' },
  { hardened: true, config: KEPT, reason: 'n is not hardened' },
])('judges a Linux pool, for hardened $hardened: $reason', ({ hardened, cpu, reserved, config, reason }) => {
  const labels = { 'kubernetes.azure.com/agentpool': 'apps' };
  const scene = {
    installation: 'us',
    managedCluster: { hardening: seen(!hardened, hardened) },
    pools: [
      aPool({ kubeletOverrides: { kubeReserved: { cpuMillicores: reserved } } }),
      aPool({ name: 'win', windows: true }),
    ],
    cluster: {
      nodePools: [],
      nodeClasses: [],
      nodes: [{ name: 'n', labels, ready: true, capacity: { cpu: 4000 }, allocatable: { cpu } }],
    },
  };
  const verdicts = verifyPools(scene, hardened, new Map(config ? [['n', config]] : []));
  expect(verdicts).toMatchObject([{ pool: 'apps', verified: !reason, reason }]);
});

it('prints commands that a shell reads as written, with a free name for each successor', () => {
  const pools = ['nodepool1', 'nodepool12'].map((name) => aPool({ name }));
  const cluster = { subscriptionId: 's', resourceGroup: "it's (mine)", resourceName: 'demo' };
  const words = pools.map((pool) =>
    execFileSync('sh', ['-c', `printf '%s\\n' ${commandsFor(pool, false, cluster, pools)[1]}`], { encoding: 'utf8' }),
  );
  expect(words).toEqual(['nodepool13', 'nodepool14'].map((name) => expect.stringContaining(`--name\n${name}\n`)));
  expect(words[0]).toContain("\nit's (mine)\n");
});
