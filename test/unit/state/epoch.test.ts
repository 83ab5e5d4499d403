import { readFileSync } from 'node:fs';
import { MemoryStore } from '../../../emulator/memory-store.js';
import { backOff, backOffOfferings } from '../../../shared/state/backoff.js';
import { LedgerStore } from '../../../shared/state/io/ledger-store.js';

/** It has a launch with a claim, and a move. */
const STORED = readFileSync('test/contract/compatibility/stored/ledger-1.json', 'utf8');

it.each([
  ['a claim gains a pod', true, ({ launches }) => launches[0].claims[0].pods.push('new')],
  [
    'a launch falls short',
    true,
    ({ launches }) => Object.assign(launches[0], { shortfall: { reason: '', message: '' } }),
  ],
  ['a move begins', true, ({ moves }) => moves.push({ ...moves[0], id: 'new' })],
  ['a move ends', true, ({ moves }) => moves.pop()],
  ['an offering is backed off', true, (ledger) => backOffOfferings(ledger, { size: 'a', cause: '', untilMs: 9 }, 0)],
  ['allocatable is learned', true, ({ learned }) => Object.assign(learned, { shape: { cpu: 1 } })],
  ['a claim is Ready', false, ({ launches }) => Object.assign(launches[0].claims[0], { ready: true, pods: [] })],
  ['a move goes on', false, ({ moves }) => Object.assign(moves[0], { phase: 'Deleting' })],
  ['a node is backed off', false, (ledger) => backOff(ledger, 'node', 'a', { cause: '', firstMs: 1 }, 0)],
])('when %s, a decision made before is refused: %s', async (_, isRefused, edit) => {
  const store = new MemoryStore();
  await store.overwrite('clusters/demo/ledger.json', STORED);
  const ledgers = new LedgerStore({ store, clock: { nowMs: () => 0 } }, 'demo');
  const snapshot = { ledger: await ledgers.read(), nowMs: 0 };
  await ledgers.change(edit);

  await ledgers.commit(snapshot, (ledger) => Object.assign(ledger, { lastNotices: 'committed' }));
  expect((await ledgers.read()).lastNotices !== 'committed').toBe(isRefused);
});
