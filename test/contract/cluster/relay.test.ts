import { aDeployment, aNodeClass, aNodePool } from '../../support/objects.js';
import { announceEviction, type Joiner, NO_TIMERS, startJoiner, startRelay } from './joiner.js';

let joiner: Joiner;
let relay: Awaited<ReturnType<typeof startRelay>>;
beforeAll(async () => {
  joiner = await startJoiner({ settings: NO_TIMERS });
  relay = await startRelay(joiner.plane, /Event Grid +(\S+)/.exec(joiner.log())![1]);
});
afterAll(async () => {
  await relay?.stop();
  await joiner?.stop();
});

it('runs from its manifest on the system pool, and may only read pods and Nodes', async () => {
  const { plane, waitFor, running, nodes } = joiner;
  const [pod] = await waitFor('the pod is admitted and runs', async () => (await running()).length > 0 && running());
  expect(pod).toMatchObject({
    metadata: { namespace: 'joiner' },
    spec: { nodeName: expect.stringContaining('system') },
  });
  expect(await nodes()).toEqual([]);

  const rights = async (account: string) =>
    (await plane.kubectl('auth', 'can-i', '--list', `--as=system:serviceaccount:joiner:${account}`))
      .split('\n')
      .map((line) => line.replace(/\s+/g, ' '));
  const everyones = await rights('nobody');
  expect((await rights('joiner-relay')).filter((line) => !everyones.includes(line))).toEqual([
    'nodes [] [] [list watch]',
    'pods [] [] [list watch]',
  ]);
});

it('gets a pod a spot node, and off it after a notice, with no timer', async () => {
  const { plane, waitFor, running, nodes } = joiner;
  const requirements = [{ key: 'karpenter.sh/capacity-type', operator: 'In', values: ['spot'] }];
  const tolerations = [{ key: 'kubernetes.azure.com/scalesetpriority', operator: 'Exists' }];
  await plane.apply(aNodeClass(), aNodePool({ requirements }));
  await plane.apply(aDeployment({ replicas: 1, tolerations }));
  const web = async () => (await running()).find(({ metadata }) => metadata.namespace === 'default');
  await waitFor('the pod runs', web);

  const [node] = await nodes();
  await announceEviction(plane, node);
  await waitFor('the pod has left the node', async () => !(await web()), 30_000, 250);
  expect((await waitFor('the pod runs again', web)).spec.nodeName).not.toBe(node.metadata.name);

  expect(await relay.stop()).toBe(0);
  expect(relay.log().match(/EvictionNoticed/g)).toHaveLength(1);
  expect(relay.log()).not.toContain('"level":"warning"');
});
