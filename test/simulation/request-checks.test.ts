import { describe, expect, it } from '@jest/globals';
import { aNodePool, aPod } from '../support/objects.js';
import { MINUTE, SECOND, UNDO } from './facts.js';
import type { Order } from './orders.js';
import { aRogue, ownedBy, saying } from './rogue.js';

type Rogue = Awaited<ReturnType<typeof aRogue>>;

/** The app's record of a workflow, and unless `asked` is false, the request for it. */
async function begin({ world, witness }: Rogue, order: Order, { asked = true, ended = false } = {}) {
  const { type, ...options } = order;
  const atMs = witness.nowMs();
  if (asked) witness.orders.note(order);
  const run = { type, options, requestedAtMs: atMs, ended: ended ? { atMs } : undefined };
  await world.store.overwrite('clusters/demo/runs.json', JSON.stringify({ runs: [run] }));
  await world.run(20 * SECOND);
}

describe("an operator's request", () => {
  it('excuses the drain of the node that it names, and of no other', async () => {
    const rogue = await aRogue();
    await begin(rogue, { type: 'drain', node: rogue.nodes[0] });
    await rogue.taint(rogue.nodes[0], 'Requested');
    await rogue.taint(rogue.nodes[1], 'Requested');
    expect(rogue.violations).toEqual(saying(`${rogue.nodes[1]} was tainted as Requested without cause`));
  });

  it.each([{ asked: false }, { ended: true }])('excuses nothing for a workflow with %j', async (terms) => {
    const rogue = await aRogue();
    await begin(rogue, { type: 'enable-nap' }, terms);
    await rogue.taint(rogue.nodes[0], 'Migrated');
    expect(rogue.violations).toEqual(saying('without cause'));
  });

  it('lets an adopted pool be emptied, and not grown', async () => {
    const rogue = await aRogue();
    await begin(rogue, { type: 'adopt-pool', pool: 'theirs' });
    await rogue.taint(rogue.azure.machines('theirs')[0]!.name, 'Migrated');
    expect(rogue.violations).toEqual([]);
    await rogue.setCount('theirs', 2);
    expect(rogue.violations).toEqual(saying('foreign pool theirs was touched'));
  });

  it('lets disable-nap take back only the machines that it added', async () => {
    const rogue = await aRogue();
    await begin(rogue, { type: 'disable-nap' });
    await rogue.setCount('theirs', 2);
    await rogue.world.run(3 * MINUTE);
    const [old, added] = rogue.azure.machines('theirs').map(({ name }) => name);
    await rogue.taint(added!, 'Migrated');
    expect(rogue.violations).toEqual([]);
    await rogue.taint(old!, 'Migrated');
    expect(rogue.violations).toEqual(expect.arrayContaining(saying(`foreign node ${old} was changed`)));
  });

  it('lets only the named pools be upgraded', async () => {
    const rogue = await aRogue();
    await begin(rogue, { type: 'upgrade-pools', pools: ['theirs'] });
    for (const pool of ['theirs', 'system']) rogue.azure.agentPools.upgradeImage(pool);
    await rogue.world.run(SECOND);
    expect(rogue.violations).toEqual(saying('foreign pool system was touched'));
  });
});

describe('the check of modes', () => {
  it.each([
    ['provision-only', ['was tainted', 'was removed']],
    ['observe', ['was grown', 'was tainted', 'was removed']],
  ] as const)('says in %s: %j', async (mode, expected) => {
    const { witness, nodes, start, setCount, taint, deletePod, violations } = await aRogue();
    witness.orders.noteMode(mode);
    await start(aPod({ ...ownedBy('ReplicaSet'), nodeName: nodes[0] }));
    await setCount('own', 4);
    await taint(nodes[0]);
    await deletePod('pod');
    expect(violations).toEqual(saying(...expected));
  });

  it('holds a migration only by a mode that is set after it was asked for', async () => {
    const rogue = await aRogue();
    rogue.witness.orders.noteMode('observe');
    await begin(rogue, { type: 'enable-nap' });
    await rogue.taint(rogue.nodes[0], 'Migrated');
    rogue.witness.orders.noteMode('provision-only');
    await rogue.world.run(20 * SECOND);
    await rogue.taint(rogue.nodes[1], 'Migrated');
    expect(rogue.violations).toEqual(saying(`${rogue.nodes[1]} was tainted in mode provision-only`));
  });
});

it.each<[string, (rogue: Rogue) => unknown]>([
  ["keeps a migration's edits", ({ kubernetes }) => kubernetes.apply(aNodePool({ annotations: { [UNDO]: '{}' } }))],
  ['NodePool default is gone', ({ kubernetes }) => kubernetes.delete('NodePool', 'default')],
  ['older than the switch of hardening', ({ azure }) => Object.assign(azure.profile, { hardened: true })],
])('finds the leftover "%s"', async (expected, spoil) => {
  const rogue = await aRogue();
  spoil(rogue);
  expect(rogue.leftovers()).toContainEqual(expect.stringContaining(expected));
});
