import { readFileSync } from 'node:fs';
import { newPoolName, ownerTags, poolKey } from '../../../shared/model/agent-pool.js';
import { ledgerSchema } from '../../../shared/state/ledger.js';
import { aDeployment } from '../../support/objects.js';
import { aScene, MINUTE } from '../../support/scene.js';

/** Written by the app in the middle of a replacement. It stands for what users have stored: never edit it. */
const LEDGER_1 = JSON.parse(readFileSync('test/contract/compatibility/stored/ledger-1.json', 'utf8'));

it('opens a format 1 ledger whole', () => {
  expect(ledgerSchema.parse(LEDGER_1)).toMatchObject(LEDGER_1);
});

it('gives a stored pool spec the name and tags that its pool has', () => {
  const [{ spec, pool, tags }] = ledgerSchema.parse(LEDGER_1).launches;

  expect([newPoolName(poolKey(spec), new Set()), ownerTags('joiner', spec)]).toEqual([pool, tags]);
});

it('neither acts on nor overwrites a ledger of a later format', async () => {
  const { world, kubernetes, azure, ledger } = await aScene();
  await world.store.overwrite('clusters/demo/ledger.json', '{"formatVersion": 2}');
  kubernetes.apply(aDeployment());
  await world.run(MINUTE);

  expect([azure.journal, await ledger()]).toEqual([[], { formatVersion: 2 }]);
  expect(world.logs.at(-1).message).toMatch(/ledger\.json is not a format 1 ledger/);
});
