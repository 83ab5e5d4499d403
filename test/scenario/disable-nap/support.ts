import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE, ON_DEMAND, ofSizes } from '../../support/scene.js';
import { WORKFLOWS } from '../../support/upgrade.js';

const TIMERS = {
  JOINER_SCALE_SCHEDULE: '0 * * * * *',
  JOINER_CONSOLIDATE_SCHEDULE: '10 */5 * * * *',
  JOINER_HOUSEKEEPING_SCHEDULE: '20 */2 * * * *',
};
export const NODE_POOL = { name: 'apps', requirements: [ON_DEMAND, ofSizes('D2s_v5')], limits: { cpu: 64 } };

/** A node for each replica of `web`, bought by managed NAP or by Joiner. */
export async function aCluster(
  by: 'NAP' | 'Joiner',
  { replicas = 2, pod = {}, nodePool = {}, behaviour = {}, defaultNodePools = 'None' as 'None' | 'Auto' } = {},
) {
  const scene = await aScene({
    clusters: [{ name: 'demo', nap: by === 'NAP', defaultNodePools }],
    nodePool: { ...NODE_POOL, ...nodePool },
    settings: TIMERS,
    behaviour: { bootMs: [20_000, 30_000], newPoolMs: 0, clusterOperationMs: 40_000, ...behaviour },
  });
  const { world, kubernetes, azure } = scene;
  kubernetes.apply(aDeployment({ replicas, cpu: 1.2, ...pod }));
  await scene.untilRunning(replicas);
  const record = async (id: string) =>
    JSON.parse((await world.store.read('clusters/demo/runs.json')).text).runs.find((run) => run.id === id);
  const post = (fields = {}) => world.http('POST', WORKFLOWS, { type: 'disable-nap', ...fields });
  const read = async (id: string) => (await world.http('GET', `${WORKFLOWS}/${id}`)).body;
  const until = async (id: string, holds: (run) => unknown, maxMs = 60 * MINUTE) => {
    await world
      .runUntil(async () => holds(await record(id)), maxMs)
      .catch(async (error) => {
        throw new Error(`${error.message}: ${JSON.stringify(await record(id))}`);
      });
    return read(id);
  };
  const start = async (fields = {}) => {
    const { status, body } = await post(fields);
    if (status !== 202) throw new Error(body.detail);
    return body.id as string;
  };
  const outcome = (id: string) => until(id, ({ ended }) => ended);
  return {
    ...scene,
    post,
    start,
    read,
    record,
    until,
    outcome,
    migrate: async (fields = {}) => outcome(await start(fields)),
    steer: (id: string, verb: string) => world.http('POST', `${WORKFLOWS}/${id}/${verb}`),
    backup: (id: string) => world.http('GET', `${WORKFLOWS}/${id}/backup`),
    spec: (name = 'apps') => kubernetes.get('NodePool', name)?.spec,
    nodeNames: () => kubernetes.list('Node').map(({ metadata }) => metadata.name),
    fixedPools: () => azure.pools().filter(({ mode, tags }) => mode === 'User' && !tags?.['joiner-installation']),
  };
}
