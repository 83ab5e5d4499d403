import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { MemoryStore } from '../../../emulator/memory-store.js';
import { Backup } from '../../../shared/migration/io/backup.js';
import { hardeningSchema } from '../../../shared/model/hardening.js';
import { parseSettings, SettingError } from '../../../shared/settings.js';
import { controlSchema } from '../../../shared/state/control.js';
import { costsSchema } from '../../../shared/state/costs.js';
import { imagesSchema } from '../../../shared/state/image-record.js';
import { LedgerStore } from '../../../shared/state/io/ledger-store.js';
import { findRequest } from '../../../shared/state/io/requests.js';
import { workflowsSchema } from '../../../shared/state/workflows.js';
import { DecisionLog } from '../../../shared/storage/decision-log.js';
import { ClusterDocument } from '../../../shared/storage/document.js';
import { mutatedJson, mutatedText } from './mutate.js';
import { OBJECTS } from './objects.js';
import { assertSound, target, unlessRefused } from './target.js';

const resourceId = '/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/c';
const CLUSTERS = [{ name: 'demo', resourceId, mode: 'active', bindPods: false }];
const SETTINGS = {
  JOINER_INSTALLATION: 'my-joiner',
  JOINER_ENTRA: 'true',
  JOINER_SCALE_SCHEDULE: '*/10 * * * * *',
  JOINER_IMAGE_SCHEDULE: '40 43 1-5 * * mon',
  JOINER_ARM_ENDPOINT: 'https://arm.test',
  JOINER_PRICES_ENDPOINT: 'https://prices.test/api',
};

const changedSetting = fc.oneof(
  mutatedJson(CLUSTERS).map((text) => ['JOINER_CLUSTERS', text]),
  fc.oneof(...Object.entries(SETTINGS).map(([name, text]) => fc.tuple(fc.constant(name), mutatedText(text)))),
);

const settings = { name: 'demo' };
const rates = { cost: 1.5, saved: 0.1, possible: 0, wouldHaveSaved: 0, nodes: 3 };
const run = { id: 'r', type: 'drain', options: { node: 'n' }, requestedAtMs: 1, aliveAtMs: 2 };
const entry = { atMs: 1, type: 'Normal', reason: 'Launching', message: 'm', object: { kind: 'Node', name: 'n' } };

function aDocument(name: string, schema, content) {
  return { name, content, read: (ports) => new ClusterDocument(ports, 'demo', name, schema).read() };
}

const DOCUMENTS = [
  {
    name: 'ledger',
    content: JSON.parse(readFileSync('test/contract/compatibility/stored/ledger-1.json', 'utf8')),
    read: (ports) => new LedgerStore(ports, 'demo', () => assert.fail('a damaged ledger is not replaced')).read(),
  },
  aDocument('control', controlSchema, { mode: { value: 'observe', over: 'active', setAtMs: 1 } }),
  aDocument('hardening', hardeningSchema, { enabled: true, switchedAtMs: 1 }),
  aDocument('runs', workflowsSchema, { runs: [{ ...run, ended: { atMs: 3, status: 'failed', error: 'e' } }] }),
  aDocument('images', imagesSchema, { images: { a: { seenAtMs: 0, verdict: 'approved' } }, newest: { b: 'a' } }),
  aDocument('costs', costsSchema, { spans: [{ ...rates, fromMs: 0, toMs: 9, coveredMs: 9, peak: 2 }] }),
  {
    name: 'backups/r',
    content: { objects: OBJECTS.slice(1, 2) },
    read: (ports) => new Backup({ ports, settings }, 'r').read(),
  },
  {
    name: 'requests/r',
    content: { type: 'provision', requestedAtMs: 1 },
    read: (ports) => findRequest({ ports, settings } as never, 'r'),
  },
  {
    name: 'history/head',
    content: { number: 0, entries: [entry] },
    read: async (ports) => (await new DecisionLog(ports, 'demo').read(Infinity, 1).next()).value,
  },
];

async function checkDocument([{ name, read }, text]): Promise<void> {
  const key = `clusters/demo/${name}.json`;
  const store = new MemoryStore();
  await store.overwrite(key, text);
  const content = await unlessRefused(() => read({ store, clock: { nowMs: () => 0 } }), Error, new RegExp(`^${key} `));
  assertSound(content, { signed: true });
  assert.equal((await store.read(key))?.text, text);
}

export const SERVICE_TARGETS = [
  target('a setting is read, or refused by its name', 60, changedSetting, async ([name, text]) => {
    const environment = { ...SETTINGS, JOINER_CLUSTERS: JSON.stringify(CLUSTERS), [name]: text };
    const parsed = await unlessRefused(() => parseSettings(environment), SettingError, new RegExp(`^${name}\\b`));
    assertSound(parsed);
    for (const endpoint of Object.values(parsed?.endpoints ?? {})) assert.ok(URL.canParse(endpoint));
  }),
  target(
    'a stored document is read, or refused by its key and left as it is',
    80,
    fc.oneof(
      ...DOCUMENTS.map((each) => fc.tuple(fc.constant(each), mutatedJson({ formatVersion: 1, ...each.content }))),
    ),
    checkDocument,
  ),
];
