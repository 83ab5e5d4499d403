import assert from 'node:assert/strict';
import fc from 'fast-check';
import { CatalogError, parsePrices, parseSkus, parseUsage, withPrices } from '../../../shared/catalog/parse.js';
import { samplePriceRows, sampleSkus } from '../../../shared/catalog/sample.js';
import { parseManifests } from '../../../shared/model/parse/manifests.js';
import { mutated } from './mutate.js';
import { NOW_MS, OBJECTS, plansFor } from './objects.js';
import { assertSound, target, unlessRefused } from './target.js';

const REFUSAL = /^(row \d+.*: |expected |no virtual machine size|locations: |armRegionName: )/s;

const named = (rows, name: string) => rows.find((row) => (row.armSkuName ?? row.name) === `Standard_${name}`);
const restrictions = [{ type: 'Zone', values: ['eastus'], restrictionInfo: { locations: ['eastus'], zones: ['3'] } }];
const dates = { effectiveStartDate: '2025-01-01T00:00:00Z', effectiveEndDate: '2030-01-01T00:00:00Z' };

/** For each file, a row to change and one that stays good. */
const ROWS = {
  skus: [{ ...named(sampleSkus(), 'D4ds_v5'), restrictions }, named(sampleSkus(), 'D16s_v5')],
  prices: [{ ...named(samplePriceRows(), 'D4ds_v5'), ...dates }, named(samplePriceRows(), 'D16s_v5')],
  usage: [
    { name: { value: 'standardDDSv5Family' }, currentValue: 4, limit: 100 },
    { name: { value: 'cores' }, currentValue: '8', limit: '350' },
  ],
};

const FORMATS = {
  skus: { page: 'value', parse: (json, onBadRow?) => parseSkus(json, 'eastus', onBadRow).sizes },
  prices: { page: 'Items', parse: (json, onBadRow?) => parsePrices(json, 'eastus', NOW_MS, onBadRow) },
  usage: { page: 'value', parse: (json, onBadRow?) => parseUsage(json, onBadRow) },
};

function targetsOf([name, { page, parse }]) {
  const [changing, good] = ROWS[name];
  const [kept] = Object.values(parse([good]));
  return [
    target(
      `a page of ${name} gives sound numbers or names its row`,
      40,
      mutated({ [page]: ROWS[name] }),
      async (json) => assertSound(await unlessRefused(() => parse(json), CatalogError, REFUSAL)),
    ),
    target(`a bad row of ${name} costs no other`, 40, mutated(changing), (row) => {
      const values = Object.values(parse([row, good], ({ message }) => assert.match(message, /^row 1\b.*: /s)));
      assert.ok(values.some((value) => JSON.stringify(value) === JSON.stringify(kept)));
    }),
  ];
}

const cluster = parseManifests(OBJECTS.map((body) => ({ body })));
const changedRows = Object.keys(ROWS).map((name) =>
  mutated(ROWS[name][0]).map((row) => ({ ...ROWS, [name]: [row, ROWS[name][1]] })),
);

export const CATALOG_TARGETS = [
  ...Object.entries(FORMATS).flatMap(targetsOf),
  target('a catalog with one changed row gives a plan with sound numbers', 2, fc.oneof(...changedRows), (rows) => {
    const read = (name: string) => FORMATS[name].parse(rows[name], () => {});
    const sizes = withPrices(read('skus'), read('prices'));
    assertSound(plansFor(cluster, { region: 'eastus', sizes, quota: read('usage') }));
  }),
];
