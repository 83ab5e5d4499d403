import { aDeployment, aNodeClass, aNodePool, aPodDisruptionBudget } from '../../support/objects.js';
import { startJoiner } from './joiner.js';

const ON_DEMAND = { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['on-demand'] };

it("takes Joiner's own nodes to fixed pools", async () => {
  const roles = ['joiner', 'joiner-binding', 'joiner-migration'];
  const { plane, waitFor, running, nodes, http, stop, log } = await startJoiner({ roles });
  try {
    await plane.apply(aNodeClass(), aNodePool({ requirements: [ON_DEMAND] }), aDeployment({ replicas: 2 }));
    await plane.apply(aPodDisruptionBudget({ minAvailable: 1 }));
    await waitFor('both pods run', async () => (await running()).length === 2 && !(await http('')).launches.length);
    expect(await nodes()).toHaveLength(1);

    const started = await http('/workflows', { type: 'disable-nap' });
    expect(started).toMatchObject({ id: expect.any(String) });
    const counts = [];
    const hasEnded = async () => {
      counts.push((await running()).length);
      const workflow = await http(`/workflows/${started.id}`);
      return (workflow.status !== 'running' || workflow.paused) && workflow;
    };
    expect(await waitFor('the migration has ended', hasEnded, 600_000)).toMatchObject({ status: 'succeeded' });

    expect(await nodes()).toEqual([]);
    expect(await running()).toHaveLength(2);
    expect(counts).not.toContain(0);
    const { spec } = await plane.request('GET', '/apis/karpenter.sh/v1/nodepools/default');
    expect(spec.limits).toEqual({ cpu: '0' });
    expect(spec.template.spec.taints).toEqual([{ key: 'karpenter.azure.com/disable', effect: 'NoSchedule' }]);
    expect(log()).not.toMatch(/answered 403|forbidden/);
  } finally {
    await stop();
  }
});
