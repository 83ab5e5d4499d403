import { isReady } from '../../../emulator/kubernetes/state/objects.js';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE, ON_DEMAND, ofSizes, SECOND, taintKeys } from '../../support/scene.js';

const SLOW_TO_STOP = { 'emulator.joiner/shutdown-seconds': '25' };

it("lets a StatefulSet's large pod stop before small pods take the room for its successor", async () => {
  const annotations = { 'joiner/move-single-replicas': 'true' };
  const nodePool = { requirements: [ON_DEMAND, ofSizes('D4s_v5', 'D16s_v5')], annotations };
  const { world, kubernetes, untilRunning } = await aScene({ nodePool });
  const db = { ...aDeployment({ name: 'db', cpu: 2, annotations: SLOW_TO_STOP }), kind: 'StatefulSet' };
  kubernetes.apply(aDeployment({ name: 'ballast', cpu: 12 }), db, aDeployment({ cpu: 0.5 }));
  await untilRunning(3);
  const created = [];
  kubernetes.onChange(({ before, after }) => {
    if (!before && after?.kind === 'Pod') created.push(after.metadata.labels.app);
  });
  kubernetes.scale('ballast', 0);
  await world.runUntil(() => created.length === 2, 10 * MINUTE);

  expect(created).toEqual(['db', 'web']);
});

it('checks the budget again when an outage has delayed the taint', async () => {
  const nodePool = {
    requirements: [ON_DEMAND, ofSizes('D4s_v5')],
    spec: { disruption: { budgets: [{ nodes: '1' }] } },
  };
  const { world, kubernetes, azure, nodes, events, untilRunning } = await aScene({ nodePool });
  kubernetes.apply(aDeployment({ replicas: 2, cpu: 3 }));
  await untilRunning(2);
  await world.run(MINUTE);
  const allow = kubernetes.deny({ verb: 'patch', resource: 'nodes' });
  kubernetes.scale('web', 1);
  await world.runUntil(() => events('Disrupting').length > 0, 5 * MINUTE);
  azure.sicken(nodes().find(({ metadata }) => kubernetes.podsOn(metadata.name).length > 0).metadata.name);
  await world.run(MINUTE);
  allow();
  await world.run(2 * MINUTE);

  expect(events('DisruptionAbandoned')[0].message).toMatch(/the budget of NodePool default no longer allows it/);
  expect(nodes()).toHaveLength(2);
});

it('gives terminating pods their grace period when a silent kubelet is back', async () => {
  const { world, kubernetes, azure, untilRunning } = await aScene({ nodePool: { requirements: [ON_DEMAND] } });
  kubernetes.apply(aDeployment({ annotations: SLOW_TO_STOP }));
  await untilRunning(1);
  const [{ name }] = azure.machines();
  const heal = azure.sicken(name);
  await world.run(8 * MINUTE);
  expect(kubernetes.podsOn(name)).toMatchObject([{ metadata: { deletionTimestamp: expect.any(String) } }]);

  const atDeletion = [];
  azure.beforeVmDeleted(() => atDeletion.push(kubernetes.podsOn(name)));
  heal();
  await world.runUntil(() => isReady(kubernetes.get('Node', name)), MINUTE);
  kubernetes.delete('Node', name);
  await world.runUntil(() => atDeletion.length > 0, 5 * MINUTE);

  expect(atDeletion).toEqual([[]]);
});

it('taints no node that was protected while an outage delayed the taint', async () => {
  const { world, kubernetes, nodes, events, untilRunning } = await aScene();
  kubernetes.apply(aDeployment());
  await untilRunning(1);
  await world.run(MINUTE);
  const allow = kubernetes.deny({ verb: 'patch', resource: 'nodes' });
  kubernetes.scale('web', 0);
  await world.runUntil(() => events('Disrupting').length > 0, 5 * MINUTE);
  await world.run(5 * SECOND);
  const { name } = nodes()[0].metadata;
  kubernetes.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
  });
  const taints = [];
  kubernetes.onChange(() => taints.push(...nodes().flatMap(taintKeys)));
  allow();
  await world.runUntil(() => events('DisruptionAbandoned').length > 0, 5 * MINUTE);

  expect(taints).toEqual([]);
});
