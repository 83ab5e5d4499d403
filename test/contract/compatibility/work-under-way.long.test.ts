// The last release itself begins each long workflow, and this one is deployed over it in mid-flight.
import { execSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { aDeployment } from '../../support/objects.js';
import { aScene, HOUR, MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';

const RELEASE = '18ecff8';
const IMAGE = '209901.01.0';
const FOLDER = `.cache/release-${process.pid}`;

/** A copy of the source without its git history has no release to start from. */
function hasRelease(): boolean {
  try {
    execSync(`git cat-file -e ${RELEASE}`, { stdio: 'ignore' });
    return true;
  } catch {
    return false;
  }
}

let released: typeof import('../../../functions/app.js');

async function underTheRelease(cluster = {}) {
  const scene = await aScene({
    nodePool: { requirements: [ON_DEMAND, ofSizes('D2s_v5')], annotations: { 'joiner/soak': '2m' } },
    clusters: [{ name: 'demo', defaultNodePools: 'None', ...cluster }],
    settings: {
      JOINER_SCALE_SCHEDULE: '0,30 * * * * *',
      JOINER_CONSOLIDATE_SCHEDULE: '10 * * * * *',
      JOINER_HOUSEKEEPING_SCHEDULE: '20 * * * * *',
    },
    behaviour: { bootMs: [20_000, 30_000], newPoolMs: 0, clusterOperationMs: 40_000 },
  });
  const { world, kubernetes } = scene;
  const stored = async (name: string) =>
    JSON.parse((await world.store.read(`clusters/demo/${name}.json`))?.text ?? '{}');
  await world.restartHost(released.registerApp);
  kubernetes.apply(aDeployment({ replicas: 2, cpu: 1.2 }));
  await scene.untilRunning(2);
  await world.publish({ eventType: 'Joiner.NodeImage.Released' });
  await world.run(MINUTE);
  return {
    ...scene,
    stored,
    async request(body: object) {
      expect(await world.http('POST', '/api/clusters/demo/workflows', body)).toMatchObject({ status: 202 });
    },
    /** Deploys once the workflow is so far, and answers with how it ends. */
    async deployWhen(type: string, isSoFar: (workflow, ledger) => unknown) {
      const workflow = async () => (await stored('runs')).runs?.findLast((each) => each.type === type);
      await world.runUntil(async () => (await workflow()) && isSoFar(await workflow(), await stored('ledger')), HOUR);
      const { id, ended } = await workflow();
      expect([ended, (await stored('ledger')).formatVersion]).toEqual([undefined, 1]);
      await world.restartHost();
      await world.runUntil(async () => (await workflow()).ended, 2 * HOUR);
      await world.runUntil(
        async () => (await stored('ledger')).moves.length === 0 && scene.running().length === 2,
        HOUR,
      );
      expect(world.host.instances().filter(({ status }) => status === 'Failed')).toEqual([]);
      expect(await workflow()).toMatchObject({ id, revivals: 0 });
      return (await workflow()).ended;
    },
  };
}

const isDraining = (_, { moves }) => moves.some(({ phase }) => phase === 'Draining');

(hasRelease() ? describe : describe.skip)(`a workflow that release ${RELEASE} began`, () => {
  beforeAll(async () => {
    mkdirSync(FOLDER, { recursive: true });
    execSync(`git archive ${RELEASE} dashboard functions orchestrations shared | tar -x -C ${FOLDER}`);
    const outfile = resolve(FOLDER, 'app.mjs');
    await build({
      entryPoints: [`${FOLDER}/functions/app.ts`],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      packages: 'external',
    });
    released = await import(pathToFileURL(outfile).href);
  });
  afterAll(() => rmSync(FOLDER, { recursive: true }));

  const CANARY_PHASES = {
    launches: (_, { trial }) => trial?.launch,
    soaks: (_, { trial }) => trial?.soakingSinceMs,
    'has passed': (_, { trial, moves }) => !trial && moves.length > 0,
  };

  it.each([
    ['launches', undefined, 'approved'],
    ['soaks', undefined, 'approved'],
    ['has passed', undefined, 'approved'],
    ['launches', 'neverJoins', 'rejected'],
    ['soaks', 'crashesPods', 'rejected'],
  ])(
    'upgrade: while its canary %s, on an image with the fault %s, ends with that %s',
    async (phase, fault, verdict) => {
      const { world, azure, nodes, stored, deployWhen } = await underTheRelease();
      world.azure.releaseImage(IMAGE, { fault });
      await world.publish({ eventType: 'Joiner.NodeImage.Released' });
      const bought = new Set<string>();
      const isNew = ({ build }) => build.release.name === IMAGE;
      const watch = () => {
        for (const { name } of azure.machines().filter(isNew)) bought.add(name);
        world.clock.after(10_000, watch);
      };
      watch();

      const { status } = await deployWhen('upgrade', CANARY_PHASES[phase]);
      const [, entry] = Object.entries((await stored('images')).images).find(([name]) => name.endsWith(IMAGE));
      const upgraded = nodes().filter(({ metadata }) => bought.has(metadata.name));
      expect([status, entry.verdict, bought.size, upgraded.length]).toEqual(
        fault ? ['failed', verdict, 1, 0] : ['succeeded', verdict, 2, 2],
      );
    },
  );

  it.each([
    ['buying', ({ state }) => state.additions?.[0]?.acceptedAtMs],
    ['Draining', ({ state }) => state.phase === 'Draining'],
    ['Switching', ({ state }) => state.updates > 0],
    ['Retiring', isDraining],
  ])('disable-nap: while it is %s, hands the cluster over', async (_, isSoFar) => {
    const { request, deployWhen, azure } = await underTheRelease({ nap: true });
    await request({ type: 'disable-nap', handOver: true });
    expect(await deployWhen('disable-nap', isSoFar)).toMatchObject({
      status: 'succeeded',
      result: { outcome: 'HandedOver', kept: [] },
    });
    expect(azure.pools().filter(({ tags }) => tags?.['migration-workflow'])).toEqual([]);
  });

  it.each(['enable-nap', 'drain', 'adopt-pool'])('%s: in a drain, removes the nodes', async (type) => {
    const { world, azure, request, deployWhen } = await underTheRelease();
    if (type === 'adopt-pool') azure.addPool('apps', { enableAutoScaling: true, minCount: 1, maxCount: 3, count: 1 });
    await world.run(MINUTE);
    const [{ name }] = azure.machines(type === 'adopt-pool' ? 'apps' : undefined);
    await request({ type, ...{ drain: { node: name }, 'adopt-pool': { pool: 'apps' } }[type] });
    expect(await deployWhen(type, isDraining)).toMatchObject({ status: 'succeeded' });
    expect(azure.machines().map((machine) => machine.name)).not.toContain(name);
  });

  it.each([
    ['enable-hardening', true],
    ['disable-hardening', false],
  ])('%s: in its upgrade, replaces the nodes', async (type, hardened) => {
    const { world, azure, request, deployWhen, stored } = await underTheRelease();
    world.azure.subscription().registerFeature('CustomNodeConfigPreview');
    if (!hardened) {
      await request({ type: 'enable-hardening' });
      await world.runUntil(async () => (await stored('runs')).runs.every(({ ended }) => ended), HOUR);
    }
    await request({ type });
    expect(await deployWhen(type, isDraining)).toMatchObject({ status: 'succeeded' });
    expect(azure.machines().map(({ build }) => build.hardened)).toEqual([hardened, hardened]);
  });

  it("upgrade-pools: in AKS's upgrade, sees it through", async () => {
    const { world, request, deployWhen } = await underTheRelease({ mode: 'provision-only' });
    world.azure.releaseImage(IMAGE);
    await request({ type: 'upgrade-pools', pools: ['system'] });
    const { result } = await deployWhen('upgrade-pools', ({ state }) => state.started);
    expect(result.agentPools).toMatchObject([{ agentPool: 'system', to: expect.stringContaining(IMAGE) }]);
  });
});
