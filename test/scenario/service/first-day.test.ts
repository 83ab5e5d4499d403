import { readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE } from '../../support/scene.js';

it('raising the mode activates the trial NodePool alone, when the others are held back', async () => {
  const { world, kubernetes, azure, nodes, untilRunning } = await aScene({
    clusters: [{ name: 'demo', mode: 'observe' }],
    nodePool: { annotations: { 'joiner/mode': 'observe' } },
  });
  kubernetes.apply(aDeployment(), ...(loadAll(readFileSync('infra/trial.yaml', 'utf8')) as object[]));
  await world.run(MINUTE / 2);
  expect(azure.journal).toEqual([]);

  await world.http('PUT', '/api/clusters/demo/mode', { mode: 'active' });
  await untilRunning(2);

  expect(nodes().map(({ metadata }) => metadata.labels['karpenter.sh/nodepool'])).toEqual(['trial']);
});
