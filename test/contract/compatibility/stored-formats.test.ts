import { readFileSync } from 'node:fs';
import { newPoolName, ownerTags, poolKey } from '../../../shared/model/agent-pool.js';
import { storedLedger } from '../../../shared/state/ledger-migration.js';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE } from '../../support/scene.js';
import { ledgerAsFormat1 } from './format-1.js';

/** Written by the app in the middle of a replacement. It stands for what users have stored: never edit it. */
const LEDGER_1 = JSON.parse(readFileSync('test/contract/compatibility/stored/ledger-1.json', 'utf8'));

it('opens a format 1 ledger whole', () => {
  expect(ledgerAsFormat1(storedLedger.parse(LEDGER_1))).toMatchObject(LEDGER_1);
});

it('migrates every field of format 1 that has moved, recorded or not', () => {
  const [launch] = LEDGER_1.launches;
  const [move] = LEDGER_1.moves;
  const scope = { nodePool: 'a', quotaFamily: 'f', minVCpus: 4, size: 's', zone: 'z', capacityType: 'spot' };
  const old = {
    ...LEDGER_1,
    launches: [{ ...launch, triesImage: true, request: { ...launch.request, endedAtMs: 9 } }],
    moves: [{ ...move, awaitsRival: true }],
    trial: { goal: 'g', nodePool: 'a', soakMs: 1, startedAtMs: 2, move: move.id, node: 'n', unwell: ['w'] },
    rests: [
      { ...scope, untilMs: 3, cause: 'sold out' },
      { ...scope, untilMs: 4, cause: 'sold out' },
    ],
    restingNodes: { n: { untilMs: 5, times: 2, cause: 'blocked', departing: true } },
    stuckPools: { p: 6 },
    launchFaults: [{ nodePool: 'constructor', reason: 'LaunchFailed', message: 'no', times: 3, atMs: 7 }],
    poolWritesHeldUntilMs: 8,
    lastLook: { demand: 'd', sizes: 's', atMs: 9 },
    lastTold: 't',
    repairs: [{ node: 'n', nodePool: 'a', condition: 'Ready', atMs: 10 }],
  };
  const ledger = storedLedger.parse(old);

  expect(ledgerAsFormat1(ledger)).toMatchObject(old);
  expect(ledger).toMatchObject({ launches: [{ request: { phase: 'Ended' } }], moves: [{ held: true }] });
  expect(storedLedger.parse(JSON.parse(JSON.stringify(ledger)))).toEqual(ledger);
});

it('gives a stored pool spec the name and tags that its pool has', () => {
  const [{ spec, pool, tags }] = storedLedger.parse(LEDGER_1).launches;

  expect([newPoolName(poolKey(spec), new Set()), ownerTags('joiner', spec)]).toEqual([pool, tags]);
});

it('neither acts on nor overwrites a ledger of a later format', async () => {
  const { world, kubernetes, azure, ledger } = await aScene();
  await world.store.overwrite('clusters/demo/ledger.json', '{"formatVersion": 3}');
  kubernetes.apply(aDeployment());
  await world.run(MINUTE);

  expect([azure.journal, await ledger()]).toEqual([[], { formatVersion: 3 }]);
  expect(world.logs.at(-1).message).toMatch(/ledger\.json is not a ledger of format 2 or earlier/);
});
