import { aDeployment, aPodDisruptionBudget } from './objects.js';
import { aScene, MINUTE, ON_DEMAND, ofSizes } from './scene.js';

const WORKFLOWS = '/api/clusters/demo/workflows';
const TIMERS = {
  JOINER_SCALE_SCHEDULE: '0,30 * * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '10 */5 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '20 * * * * *',
};

/** A cluster with slow timers, and the means to follow one migration on it. */
export async function aMigration(request: object, options = {}) {
  const scene = await aScene({
    nodePool: { requirements: [ON_DEMAND, ofSizes('D2s_v5')] },
    settings: TIMERS,
    behaviour: { bootMs: [20_000, 30_000], newPoolMs: 0 },
    ...options,
  });
  const { world } = scene;
  const post = (fields = {}) => world.http('POST', WORKFLOWS, { ...request, ...fields });
  const run = async () => JSON.parse((await world.store.read('clusters/demo/runs.json')).text).runs.at(-1);
  const seen = { fewestRunning: Infinity };
  const until = (test, maxMs = 40 * MINUTE) =>
    world.runUntil(async () => {
      seen.fewestRunning = Math.min(seen.fewestRunning, scene.running().length);
      return test(await run());
    }, maxMs);
  /** The run's phase, with that of its move. */
  const step = async () => {
    const move = (await scene.ledger()).moves.find(({ reason }) => reason === 'Migrated');
    return [(await run()).progress?.phase ?? 'Requested', move?.phase].filter(Boolean).join('/');
  };
  const outcome = async () => {
    await until(({ ended }) => ended);
    return (await world.http('GET', `${WORKFLOWS}/${(await run()).id}`)).body;
  };
  return {
    ...scene,
    post,
    run,
    seen,
    until,
    outcome,
    dryRun: async (fields = {}) => (await post({ ...fields, dryRun: true })).body,
    steer: async (verb: string) => world.http('POST', `${WORKFLOWS}/${(await run()).id}/${verb}`),
    untilStep: (wanted: string) => until(async () => (await step()) === wanted),
    /** Two pods that need a node each, and of which one must always run. */
    async deploy(pod = {}) {
      scene.kubernetes.apply(
        aDeployment({ replicas: 2, cpu: 1.5, ...pod }),
        aPodDisruptionBudget({ maxUnavailable: 1 }),
      );
      await scene.untilRunning(2);
    },
    /** Returns the steps at which it killed the host. */
    async killAtEveryStep() {
      const steps = new Set<string>();
      while (!(await run()).ended) {
        steps.add(await step());
        await world.restartHost();
        await until(async ({ ended }) => ended || !steps.has(await step()));
      }
      return [...steps];
    },
    taintNodes: () => scene.kubernetes.list('Node').filter(({ metadata }) => metadata.annotations?.['joiner/move']),
  };
}
