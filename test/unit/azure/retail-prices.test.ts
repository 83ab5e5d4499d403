import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { expect, it } from '@jest/globals';
import { MemoryStore } from '../../../emulator/memory-store.js';
import { CatalogSource, PRICE_PATIENCE_MS } from '../../../shared/azure/catalog-source.js';
import { RetailPrices } from '../../../shared/azure/retail-prices.js';
import { sampleCatalog } from '../../../shared/catalog/sample.js';
import { ARM, createRig, MINUTE } from '../../emulator/azure/rig.js';

const HOUR = 60 * MINUTE;
const PRICES = 'https://prices.test/api/retail/prices';
const pricesOf = ({ sizes }) => sizes.map(({ prices }) => prices);
const ALL = pricesOf(sampleCatalog());

/** The emulator's price list, cut into so many pages. */
async function aPriceList(pages: number, patienceMs?: number) {
  const { clock, azure, cluster, transport, send } = createRig();
  azure.behaviour.pageSize.prices = Infinity;
  const { Count } = JSON.parse((await send(PRICES)).bodyAsText);
  azure.behaviour.pageSize.prices = Math.ceil(Count / pages);
  await clock.advance(MINUTE);
  const served: string[] = [];
  const recording = {
    async sendRequest(request) {
      const response = await transport.sendRequest(request);
      if (request.url.startsWith(PRICES) && response.status === 200) served.push(request.url);
      return response;
    },
  };
  const ports = { clock, transport: recording, credential: azure.identity.credential, store: new MemoryStore() };
  const source = new CatalogSource(ports, { resourceManager: ARM, prices: PRICES }, patienceMs);
  async function read() {
    const startMs = clock.nowMs();
    let result: object;
    source.read(cluster.profile.subscriptionId, 'eastus').then(({ catalog, warnings }) => {
      result = { prices: pricesOf(catalog), warnings, minutes: Math.round((clock.nowMs() - startMs) / MINUTE) };
    });
    while (!result && clock.nowMs() - startMs < HOUR) await clock.advance(1000);
    return result;
  }
  return { clock, azure, served, read };
}

it('with no prices yet, waits a minute and resumes at the refused page', async () => {
  const { read, served } = await aPriceList(16);
  expect(await read()).toEqual({ prices: ALL, warnings: [], minutes: 1 });
  expect([served.length, new Set(served).size]).toEqual([16, 16]);
});

it('refreshes its prices over two reads, with no wait and no warning', async () => {
  const { clock, read, served } = await aPriceList(16);
  await read();
  await clock.advance(13 * HOUR);
  served.length = 0;
  const atOnce = { prices: ALL, warnings: [], minutes: 0 };
  expect([await read(), await read(), served.length]).toEqual([atOnce, atOnce, 10]);
  await clock.advance(MINUTE);
  expect(await read()).toEqual(atOnce);
  await clock.advance(MINUTE);
  await read();
  expect([served.length, new Set(served).size]).toEqual([16, 16]);
});

it('holds a decision up only once, and never passes part of the list for the whole', async () => {
  const { clock, read } = await aPriceList(35);
  const unpriced = { prices: ALL.map(() => ({})), warnings: [expect.stringMatching(/planning without.*429 at page/)] };
  expect(await read()).toEqual({ ...unpriced, minutes: 1 });
  await clock.advance(MINUTE);
  expect(await read()).toEqual({ ...unpriced, minutes: 0 });
  await clock.advance(MINUTE);
  expect(await read()).toEqual({ prices: ALL, warnings: [], minutes: 0 });
});

it('waits for the whole list in a command', async () => {
  const { read } = await aPriceList(35, PRICE_PATIENCE_MS.command);
  expect(await read()).toEqual({ prices: ALL, warnings: [], minutes: 3 });
});

it('warns when reads are too rare to resume, and in the end waits', async () => {
  const { clock, read } = await aPriceList(16);
  await read();
  await clock.advance(25 * HOUR);
  expect(await read()).toMatchObject({ warnings: [expect.stringMatching(/using the copy.*429 at page 11/)] });
  await clock.advance(48 * HOUR);
  expect(await read()).toEqual({ prices: ALL, warnings: [], minutes: 1 });
});

it.each([
  [{ 'x-ms-ratelimit-retailprices-retry-after': '45' }, 45],
  [{ 'retry-after': '5' }, 5],
  [{ 'x-ms-ratelimit-retailprices-retry-after': '0' }, 1],
  [{ 'x-ms-ratelimit-retailprices-retry-after': '86400' }, 600],
  [{ 'x-ms-ratelimit-retailprices-retry-after': 'soon' }, 60],
  [{}, 60],
])('takes %j for a wait of %i s', async (headers, seconds) => {
  const transport = { sendRequest: async () => ({ status: 429, headers: createHttpHeaders(headers) }) };
  const prices = new RetailPrices({ clock: { nowMs: () => 0 }, transport }, PRICES, 'eastus');
  await expect(prices.list(0)).rejects.toMatchObject({ waitMs: seconds * 1000 });
});
