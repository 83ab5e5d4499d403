import { aDeployment, aNodePool } from './objects.js';
import { aScene, MINUTE, ON_DEMAND, ofSizes, type Scene } from './scene.js';

export const WORKFLOWS = '/api/clusters/demo/workflows';
const TIMERS = {
  JOINER_SCALE_SCHEDULE: '0,30 * * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '10 * * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '20 * * * * *',
};

/** A node for each replica of `web`. */
export async function aFleet(replicas: number, { nodePool = {}, pod = {}, ...options } = {}) {
  const base = { requirements: [ON_DEMAND, ofSizes('D2s_v5')], annotations: { 'joiner/soak': '1m' }, ...nodePool };
  const scene = await aScene({
    nodePool: base,
    settings: TIMERS,
    behaviour: { bootMs: [20_000, 30_000], newPoolMs: 0 },
    ...options,
  });
  scene.kubernetes.apply(aDeployment({ replicas, cpu: 1.5, ...pod }));
  await scene.untilRunning(replicas);
  const runs = async () =>
    JSON.parse((await scene.world.store.read('clusters/demo/runs.json'))?.text ?? '{"runs":[]}').runs;
  const images = async () => JSON.parse((await scene.world.store.read('clusters/demo/images.json'))?.text ?? '{}');
  return {
    ...scene,
    runs,
    images,
    untilSoaking: () =>
      scene.world.runUntil(async () => (await images()).canary?.state.phase === 'Soaking', 20 * MINUTE),
    verdictOf: async (release: string) =>
      Object.entries((await images()).images).find(([name]) => name.endsWith(release))[1].verdict,
    original: namesOf(scene),
    change: (change: object) => scene.kubernetes.apply(aNodePool({ ...base, ...change })),
    labelled: (key: string) => scene.nodes().map(({ metadata }) => metadata.labels[key]),
    async release(release: string, terms = {}) {
      await scene.world.publish({ eventType: 'Joiner.NodeImage.Released' });
      await scene.world.run(MINUTE / 2);
      scene.world.azure.releaseImage(release, terms);
      await scene.world.publish({ eventType: 'Joiner.NodeImage.Released' });
    },
    /** The admin API's view of the newest workflow, once it has ended. */
    async untilEnded(count = 1, maxMs = 30 * MINUTE) {
      await scene.world.runUntil(async () => (await runs())[count - 1]?.ended, maxMs);
      return (await scene.world.http('GET', `${WORKFLOWS}/${(await runs())[count - 1].id}`)).body;
    },
  };
}

export const namesOf = ({ azure }: Scene) => azure.machines().map(({ name }) => name);
export const IMAGE = 'kubernetes.azure.com/node-image-version';
