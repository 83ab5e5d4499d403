import { aDeployment, aNodeClass, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { isReady, slow } from '../../support/serving.js';
import { type Joiner, startJoiner } from './joiner.js';

const anAutoscaler = (name: string) => ({
  apiVersion: 'autoscaling/v1',
  kind: 'HorizontalPodAutoscaler',
  metadata: { name, namespace: 'default' },
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, minReplicas: 1, maxReplicas: 1 },
});

let joiner: Joiner;
beforeEach(async () => {
  joiner = await startJoiner();
});
afterEach(async () => {
  await joiner.stop();
  expect(joiner.log()).not.toMatch(/answered 403|forbidden/);
});

/** The apps' single replicas share a node, which then has to go. Every look counts their Ready pods. */
async function surging(apps: string[], startSeconds: number, ...others: object[]) {
  const { plane, waitFor, pods, nodes, http } = joiner;
  const deployments = apps.map((name) => aDeployment({ name, annotations: slow(startSeconds) }));
  await plane.apply(...deployments, ...others, aNodeClass(), aNodePool());
  await waitFor('all are Ready', async () => (await pods()).filter(isReady).length === apps.length);
  await waitFor('the launch is over', async () => (await http('')).launches.length === 0);
  const before = await pods();
  const [{ metadata: node }] = await nodes();
  const down = new Set<string>();
  const until = (what: string, holds: (all) => unknown) =>
    waitFor(
      what,
      async () => {
        const all = await pods();
        for (const app of apps) if (!all.some((pod) => pod.metadata.labels.app === app && isReady(pod))) down.add(app);
        return holds(all);
      },
      300_000,
      100,
    );
  return { before, node: node.name, down, until };
}

it('surges single replicas under any budget and beside an autoscaler, and touches no Deployment', async () => {
  const { plane } = joiner;
  const { before, node, down, until } = await surging(
    ['plain', 'least', 'most'],
    15,
    anAutoscaler('plain'),
    aPodDisruptionBudget({ name: 'least', minAvailable: 1 }),
    aPodDisruptionBudget({ name: 'most', maxUnavailable: 1 }),
  );
  await plane.kubectl('delete', 'node', node, '--wait=false');
  await until('each has a successor', (all) => all.length === 6);
  await until('the old pods are gone', (all) => all.every(({ spec }) => spec.nodeName !== node));

  expect([before.length, (await joiner.pods()).length, [...down]]).toEqual([3, 3, []]);
  const { items } = await plane.request('GET', '/apis/apps/v1/deployments');
  expect(items.map(({ metadata }) => metadata.generation)).toEqual([1, 1, 1]);
});

it('gives a surged pod back to its ReplicaSet when the move is cancelled', async () => {
  const { plane } = joiner;
  const { before, down, until } = await surging(['web'], 45);
  await plane.apply(aNodePool({ template: { expireAfter: '1m' } }));
  await until('it has a successor', (all) => all.length === 2);
  await plane.apply(aNodePool({ annotations: { 'joiner/mode': 'provision-only' } }));
  await until('the successor is gone', (all) => all.length === 1);

  const { uid, labels, ownerReferences } = before[0].metadata;
  const [{ metadata }] = await joiner.pods();
  expect([metadata.uid, metadata.labels, metadata.ownerReferences, [...down]]).toEqual([
    uid,
    labels,
    ownerReferences,
    [],
  ]);
});
