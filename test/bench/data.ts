import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { parsePrices, parseSkus, withPrices } from '../../shared/catalog/parse.js';
import type { Catalog } from '../../shared/catalog/types.js';

// The folder that `--data` names. docs/testing.md lists its files.

/** A service of a mix, or a pod of a trace. A time that is absent lies outside the trace. */
export interface Row {
  readonly cpuMilli: number;
  readonly memoryMiB: number;
  readonly replicas: number;
  readonly createdSeconds?: number;
  readonly deletedSeconds?: number;
}

/** Sizes and prices as Azure sends them. */
export interface Listings {
  readonly skus: readonly { readonly name: string }[];
  readonly prices: readonly { readonly armSkuName: string }[];
}

/** Pods that ask for a GPU are left out. */
export function readRows(folder: string, name: string): Row[] {
  const text = readFileSync(join(folder, 'workloads', `${name}.csv`));
  const cast = (cell: string) => (cell === '' ? undefined : Number(cell));
  return parse<Record<string, number>>(text, {
    columns: true,
    bom: true,
    cast: (cell, { header }) => (header ? cell : cast(cell)),
  })
    .filter(({ gpu }) => !gpu)
    .map((row) => ({
      cpuMilli: row.cpu_milli,
      memoryMiB: row.memory_mib,
      replicas: row.replicas ?? 1,
      createdSeconds: row.created_s,
      deletedSeconds: row.deleted_s,
    }));
}

export function readListings(folder: string): Listings {
  const read = (name: string) => JSON.parse(readFileSync(join(folder, 'catalog', name), 'utf8'));
  return { skus: read('skus.json'), prices: read('prices.json').Items };
}

export function onlySizes({ skus, prices }: Listings, names: readonly string[]): Listings {
  return {
    skus: skus.filter(({ name }) => names.includes(name)),
    prices: prices.filter(({ armSkuName }) => names.includes(armSkuName)),
  };
}

export function catalogOf({ skus, prices }: Listings): Catalog {
  const { region, sizes } = parseSkus(skus);
  return { region, sizes: withPrices(sizes, parsePrices({ Items: prices }, region, Date.now())), quota: {} };
}
