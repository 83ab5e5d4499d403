import { MemoryStore } from '../../../emulator/memory-store.js';
import { announce } from '../../../shared/state/io/announce.js';
import { BadCursor, readDecisions, record, recordChange } from '../../../shared/state/io/history.js';
import { DecisionLog } from '../../../shared/storage/decision-log.js';

const HEAD = 'clusters/demo/history/head.json';
const clock = { nowMs: () => 0, sleep: () => new Promise<void>((resolve) => setImmediate(resolve)) };

function anInstance(store = new MemoryStore(), more = {}) {
  const ports = { store, clock, random: () => 0.5 };
  const warnings: string[] = [];
  const log = { info: () => undefined, warn: (message) => warnings.push(message) };
  const history = new DecisionLog(ports, 'demo');
  return { ports, nowMs: () => clock.nowMs(), log, warnings, settings: { name: 'demo' }, history, ...more };
}

const about = (name) => ({ type: 'Normal', reason: 'Removed', message: 'gone', object: { kind: 'Node', name } });
const entries = (count) => Array.from({ length: count }, (_, index) => ({ ...about(`n${index}`), atMs: 0 }));
const namesOf = ({ decisions }) => decisions.map(({ object }) => object.name);

it('pages newest first, with no gap or repeat while more decisions come', async () => {
  const context = anInstance();
  await context.history.append(entries(450));
  const names = [];
  let cursor: string | undefined;
  do {
    const page = await readDecisions(context, { limit: 150, cursor });
    await context.history.append(entries(70));
    names.push(...namesOf(page));
    cursor = page.next;
  } while (cursor);
  expect(names).toEqual(namesOf({ decisions: entries(450) }).reverse());
});

it('keeps the newest ten thousand decisions, and finds one object among them', async () => {
  const context = anInstance();
  await context.history.append(entries(10_450));
  const all = namesOf(await readDecisions(context, { limit: 20_000 }));
  expect([all.length, all.at(-1)]).toEqual([10_050, 'n400']);
  expect(namesOf(await readDecisions(context, { limit: 5, object: { kind: 'Node', name: 'n401' } }))).toEqual(['n401']);
  expect(await readDecisions(context, { limit: 5, cursor: '100' })).toEqual({ decisions: [] });
});

it('loses none of 300 decisions that five instances record at once, and shares writes among them', async () => {
  const store = new MemoryStore();
  const swap = store.swap.bind(store);
  let writes = 0;
  store.swap = (...write) => {
    writes++;
    return swap(...write);
  };
  const instances = Array.from({ length: 5 }, () => anInstance(store));
  await Promise.all(entries(300).map((entry, index) => instances[index % 5].history.append([entry])));
  const names = namesOf(await readDecisions(instances[0], { limit: 1000 }));
  expect(names.sort()).toEqual(namesOf({ decisions: entries(300) }).sort());
  expect(writes).toBeLessThan(20);
});

it('names who asked for a change', async () => {
  const context = anInstance();
  await recordChange(context, { reason: 'ModeSet', message: 'observe', requestedBy: 'ops@example.com' });
  expect((await readDecisions(context, { limit: 1 })).decisions).toMatchObject([
    { reason: 'ModeSet', requestedBy: 'ops@example.com', object: { kind: 'Cluster', name: 'demo' } },
  ]);
});

it('records a repeated notice once while the cluster takes no events', async () => {
  const context = anInstance(undefined, { kubernetes: { request: () => Promise.reject(new Error('Forbidden')) } });
  await announce(context, [about('a')]);
  await announce(context, [about('a'), about('b')]);
  expect(namesOf(await readDecisions(context, { limit: 9 }))).toEqual(['b', 'a']);
});

it('lets the work go on while the store hangs', async () => {
  const context = anInstance({ read: () => new Promise(() => undefined) });
  await expect(record(context, [about('a')])).resolves.toBeUndefined();
});

it('leaves a page of a later format as it is, and says so', async () => {
  const context = anInstance();
  await context.ports.store.overwrite(HEAD, '{"formatVersion":2}');
  await record(context, [about('a')]);
  expect(context.warnings).toEqual([expect.stringContaining('Deploy the release that wrote it')]);
  expect((await context.ports.store.read(HEAD)).text).toBe('{"formatVersion":2}');
});

it.each(['', 'x', '-1', '1e3', '9'.repeat(16)])('refuses the cursor "%s"', async (cursor) => {
  await expect(readDecisions(anInstance(), { limit: 1, cursor })).rejects.toThrow(BadCursor);
});
