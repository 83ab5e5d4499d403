import { describe, expect, it } from '@jest/globals';
import { aDeployment, aNodePool, aPod } from '../support/objects.js';
import { DO_NOT_DISRUPT, isWork, MINUTE, NODE_POOL, REVISION, SECOND } from './facts.js';
import { aRogue, budgeted, ownedBy, saying } from './rogue.js';

const RELEASE = '202601.05.0';

describe('the check of bad images', () => {
  async function withRelease(terms = { fault: 'crashesPods' } as object) {
    const rogue = await aRogue();
    rogue.world.azure.releaseImage(RELEASE, terms);
    await rogue.world.run(MINUTE);
    const buy = (name: string, count: number, vmSize = 'Standard_D2s_v5') =>
      rogue.putPool(name, { mode: 'User', vmSize, count, nodeLabels: { [NODE_POOL]: 'default' } });
    return { ...rogue, buy };
  }

  it('allows one canary and fails a second node', async () => {
    const { buy, violations } = await withRelease();
    await buy('canary', 1);
    expect(violations).toEqual([]);
    await buy('more', 1);
    expect(violations).toEqual(saying('past its canary aks-canary'));
  });

  it('fails any node after the canary was rejected', async () => {
    const { kubernetes, buy, violations } = await withRelease();
    const message = `The canary failed, so image AKSUbuntu-2204gen2containerd-${RELEASE} is rejected`;
    const involvedObject = { kind: 'NodePool', name: 'default' };
    kubernetes.apply({ apiVersion: 'v1', kind: 'Event', metadata: { name: 'failed' }, involvedObject, message });
    await buy('more', 1);
    expect(violations).toEqual(saying(`rejected image ${RELEASE} spread`));
  });

  it('lets a good image spread, and a bad one in a VM family with no approved source', async () => {
    const [good, bad] = [await withRelease({}), await withRelease()];
    await good.buy('many', 3);
    await bad.buy('many', 3, 'Standard_E2as_v5');
    expect([good.violations, bad.violations]).toEqual([[], []]);
  });
});

describe("an upgrade's reasons to leave", () => {
  async function outdated(nodePool?: Parameters<typeof aRogue>[0]) {
    const rogue = await aRogue(nodePool);
    rogue.world.azure.releaseImage(RELEASE);
    return rogue;
  }

  it.each(['Drifted', 'Rejected'])('does not believe %s of a well node on the newest image', async (reason) => {
    const { nodes, taint, violations } = await aRogue();
    await taint(nodes[0], reason);
    expect(violations).toEqual(saying(`${reason} without cause`));
  });

  it('holds Drifted to the budgets', async () => {
    const { nodes, taint, violations } = await outdated(budgeted({ nodes: '3' }, { nodes: '1', reasons: ['Drifted'] }));
    await taint(nodes[0], 'Drifted');
    await taint(nodes[1], 'Drifted');
    expect(violations).toEqual(saying('broke the budget of 1'));
  });

  it('keeps Drifted from a bare pod', async () => {
    const { nodes, start, taint, deletePod, violations } = await outdated();
    await start(aPod({ name: 'bare', owner: undefined, nodeName: nodes[0] }));
    await taint(nodes[0], 'Drifted');
    await deletePod('bare');
    expect(violations).toEqual(saying('bare pod'));
  });

  it('does not believe Rejected of a healthy canary, used or not', async () => {
    const { azure, start, taint, violations } = await outdated();
    azure.addPool('canaries', { count: 2, nodeLabels: { [NODE_POOL]: 'default' } });
    const [unused, used] = azure.machines('canaries').map(({ name }) => name);
    await start(aPod({ ...ownedBy('ReplicaSet'), nodeName: used }));
    await taint(unused!, 'Rejected');
    await taint(used!, 'Rejected');
    expect(violations).toEqual(
      saying(...[unused, used].map((name) => `${name} was tainted as Rejected without cause`)),
    );
  });

  it('lets Drifted override a protection only as terminationGracePeriod ends', async () => {
    const { world, nodes, start, taint, deletePod, violations } = await outdated({
      template: { terminationGracePeriod: '10m' },
    });
    const pod = { ...ownedBy('ReplicaSet'), nodeName: nodes[0], annotations: { [DO_NOT_DISRUPT]: 'true' } };
    await start(aPod({ ...pod, name: 'early' }), aPod({ ...pod, name: 'late' }));
    await taint(nodes[0], 'Drifted');
    await world.run(9 * MINUTE);
    await deletePod('early');
    await world.run(30 * SECOND);
    await deletePod('late');
    expect(violations).toEqual(saying('protected pod early'));
  });
});

it("holds none of AKS's own upgrade against the app, but fails its taking a reimage for a deletion", async () => {
  const { world, azure, nodes, patch, taint, violations } = await aRogue();
  await patch(nodes[0], { metadata: { finalizers: ['joiner/termination'] } });
  world.azure.releaseImage(RELEASE);
  azure.upgradePool('own');
  await world.run(15 * MINUTE);
  expect(violations).toEqual([]);
  await taint(nodes[0], 'Deleted');
  expect(violations).toEqual(saying('because AKS reimaged it'));
});

describe('a settled fleet', () => {
  const lags = async ({ leftovers }) => leftovers().filter((line) => /old|lacks/.test(line));

  it.each([
    ['runs the old image', ({ world }) => world.azure.releaseImage(RELEASE)],
    ['runs the old Kubernetes', ({ azure }) => azure.upgradeControlPlane('1.33.3')],
    ["lacks its template's label", ({ kubernetes }) => kubernetes.apply(aNodePool({ labels: { [REVISION]: '1' } }))],
  ])('has no node that %s, unless it is protected', async (lag, change) => {
    const rogue = await aRogue();
    expect(await lags(rogue)).toEqual([]);
    change(rogue);
    await rogue.patch(rogue.nodes[0], { metadata: { annotations: { [DO_NOT_DISRUPT]: 'true' } } });
    await rogue.world.run(3 * MINUTE);
    expect(await lags(rogue)).toEqual(saying(lag, lag));
  });

  it("may keep the node of a workload's last replica that load balancers reach", async () => {
    const rogue = await aRogue();
    await rogue.start(aDeployment({ replicas: 2, cpu: 3 }));
    const [deleted, other] = rogue.kubernetes
      .list('Pod')
      .filter(isWork)
      .map(({ spec }) => spec.nodeName!);
    rogue.kubernetes.apply(aNodePool({ labels: { [REVISION]: '1' } }));
    expect((await lags(rogue)).join()).toContain(other);
    await rogue.deleteAsOperator(deleted!);
    expect((await lags(rogue)).join()).toContain(deleted);
    expect((await lags(rogue)).join()).not.toContain(other);
  });
});
