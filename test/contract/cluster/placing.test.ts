import { aDeployment, aNodeClass, aNodePool } from '../../support/objects.js';
import { type Joiner, startJoiner } from './joiner.js';

/** CPU, memory and replicas: 200 pods, from a twentieth of a core to most of a node. */
const SHAPES = [
  ['50m', '64Mi', 30],
  ['100m', '128Mi', 34],
  ['100m', '1Gi', 16],
  ['250m', '256Mi', 28],
  ['250m', '2Gi', 12],
  ['500m', '512Mi', 22],
  ['500m', '3Gi', 10],
  ['1', '1Gi', 16],
  ['1', '4Gi', 10],
  ['1500m', '2Gi', 6],
  ['2', '8Gi', 6],
  ['3', '4Gi', 4],
  ['4', '12Gi', 3],
  ['6', '8Gi', 3],
] as const;

let joiner: Joiner;
afterEach(() => joiner?.stop());

async function costAgainstPlan(roles: string[]) {
  joiner = await startJoiner({ roles });
  const { plane, waitFor, http, pods, running, nodes } = joiner;
  await plane.apply(
    ...SHAPES.map(([cpu, memory, replicas], index) => aDeployment({ name: `app-${index}`, cpu, memory, replicas })),
  );
  await waitFor(
    'every pod is pending',
    async () => (await pods()).filter(({ status }) => status.conditions).length === 200,
  );
  const requirements = [
    { key: 'karpenter.azure.com/sku-family', operator: 'In', values: ['D', 'E', 'F'] },
    { key: 'karpenter.azure.com/sku-cpu', operator: 'Lt', values: ['9'] },
  ];
  await plane.apply(aNodeClass(), aNodePool({ requirements, spec: { disruption: { consolidateAfter: 'Never' } } }));
  const { summary } = await waitFor('Joiner has decided', async () => {
    const { launches, lastDecision } = await http('');
    return launches.length > 0 && lastDecision;
  });
  const planned = Number(/for 200 pods at \$([\d.]+)/.exec(summary)[1]);

  await waitFor('every pod runs', async () => (await running()).length === 200, 600_000);
  const { hourlyCost } = await waitFor('no launch is left', async () => {
    const status = await http('');
    return status.launches.length === 0 && status;
  });
  console.log(
    `${roles.join(' and ')}: planned $${planned}/h, paid $${hourlyCost}/h on ${(await nodes()).length} nodes`,
  );
  return hourlyCost / planned;
}

it('costs within 3% of the plan once kube-scheduler has placed 200 mixed pods', async () => {
  expect(await costAgainstPlan(['joiner', 'joiner-binding'])).toBeLessThanOrEqual(1.03);
});

it('runs every pod without the binding role, at some cost', async () => {
  expect(await costAgainstPlan(['joiner'])).toBeLessThan(1.6);
  expect(joiner.log()).not.toMatch(/answered 403/);
});
