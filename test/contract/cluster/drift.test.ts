import { aDeployment, aNodeClass, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { startJoiner } from './joiner.js';

it('replaces a node when its NodePool gets a new label', async () => {
  const { plane, waitFor, running, nodes, stop, log } = await startJoiner();
  const annotations = { 'joiner/soak': '10s' };
  try {
    await plane.apply(aNodeClass(), aNodePool({ annotations }), aDeployment({ replicas: 2 }));
    await plane.apply(aPodDisruptionBudget({ minAvailable: 1 }));
    await waitFor('both pods run', async () => (await running()).length === 2);

    await plane.apply(aNodePool({ annotations, labels: { 'ssh-key': 'two' } }));
    await waitFor('the upgrade succeeds', () => /Workflow \S+ succeeded/.test(log()), 420_000);

    expect((await nodes()).map(({ metadata }) => metadata.labels['ssh-key'])).toEqual(['two']);
    expect(await running()).toHaveLength(2);
    expect(log()).not.toMatch(/answered 403|forbidden/);
  } finally {
    await stop();
  }
});
