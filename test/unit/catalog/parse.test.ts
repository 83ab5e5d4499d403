import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { CatalogError, parsePrices, parseSkus, parseUsage, withPrices } from '../../../shared/catalog/parse.js';
import { readSizeName } from '../../../shared/catalog/size-name.js';
import { aSize } from '../../support/catalog.js';

const NOW_MS = Date.UTC(2026, 7, 1);

function aSku(capabilities = {}, fields = {}) {
  return {
    resourceType: 'virtualMachines',
    name: 'Standard_D4s_v5',
    family: 'standard DSv5 Family',
    locations: ['EastUS'],
    locationInfo: [{ location: 'EastUS', zones: ['3', '1', '2'], zoneDetails: null }],
    restrictions: null,
    capabilities: Object.entries({ vCPUs: '4', MemoryGB: '16', ...capabilities }).map(([name, value]) => ({
      name,
      value,
    })),
    ...fields,
  };
}

function aPrice(fields = {}) {
  return {
    armSkuName: 'Standard_D4s_v5',
    armRegionName: 'eastus',
    currencyCode: 'USD',
    retailPrice: 0.192,
    type: 'Consumption',
    productName: 'Virtual Machines Dsv5 Series',
    meterName: 'D4s v5',
    skuName: 'D4s v5',
    ...fields,
  };
}

const sizeOf = (sku: unknown) => parseSkus([sku]).sizes[0];

describe('sizes', () => {
  it('reads an array, a page and an array of pages alike, skipping other resource types', () => {
    const rows = [{ resourceType: 'disks', name: 'Premium_LRS' }, aSku()];
    const size = {
      quotaFamily: 'standarddsv5family',
      vCpus: 4,
      memoryMiB: 16384,
      zones: ['eastus-1', 'eastus-2', 'eastus-3'],
    };
    for (const json of [rows, { value: rows }, [{ value: rows }, { value: rows }]]) {
      expect(parseSkus(json)).toMatchObject({ region: 'eastus', sizes: [size] });
    }
  });

  it.each([
    ['some zones', { type: 'Zone', values: ['eastus'], restrictionInfo: { zones: ['1', '3'] } }, ['eastus-2']],
    ['every zone', { type: 'Zone', values: ['eastus'], restrictionInfo: { zones: ['1', '2', '3'] } }, []],
    ['the region', { type: 'Location', values: ['EastUS'] }, undefined],
    ['another region', { type: 'Location', values: ['westus'] }, ['eastus-1', 'eastus-2', 'eastus-3']],
  ])('applies a restriction on %s', (_what, restriction, zones) => {
    expect(sizeOf(aSku({}, { restrictions: [restriction] }))?.zones).toEqual(zones);
  });

  it.each(['name', 'Name'])('reads Ultra Disk zones listed under %s', (key) => {
    const zoneDetails = [{ [key]: ['2'], capabilities: [{ name: 'UltraSSDAvailable', value: 'True' }] }];
    const locationInfo = [{ location: 'eastus', zones: ['1', '2'], zoneDetails }];
    expect(sizeOf(aSku({}, { locationInfo }))?.ultraSsdZones).toEqual(['eastus-2']);
  });

  it.each([
    aSku({ vCPUs: '1' }),
    aSku({ vCPUsAvailable: '1' }),
    aSku({ MemoryGB: '1.75' }),
    aSku({}, { name: 'Basic_A3' }),
  ])('leaves out a size that no agent pool can have (%#)', (sku) => expect(sizeOf(sku)).toBeUndefined());

  it.each([
    ['Standard_NC4as_T4_v3', 'nvidia', 'T4'],
    ['Standard_ND128isr_NDR_GB200_v6', 'nvidia', 'GB200'],
    ['Standard_NC6s_v3', 'nvidia', undefined],
    ['Standard_ND96isr_MI300X_v5', 'amd', 'MI300X'],
    ['Standard_NV4as_v4', 'amd', undefined],
  ])('knows the GPU of %s', (name, manufacturer, gpu) => {
    expect(sizeOf(aSku({ GPUs: '1' }, { name }))?.gpu).toEqual({ count: 1, manufacturer, name: gpu });
  });

  it('counts only the local disks that may hold an ephemeral OS disk', () => {
    const disks = { CachedDiskBytes: '1000', MaxResourceVolumeMB: '2', NvmeDiskSizeInMiB: '3' };
    const placements = {
      EphemeralOSDiskSupported: 'True',
      SupportedEphemeralOSDiskPlacements: 'ResourceDisk,CacheDisk',
    };
    expect(sizeOf(aSku({ ...disks, ...placements }))?.ephemeralOsDiskBytes).toEqual([1000, 2 * 2 ** 20]);
    expect(sizeOf(aSku(disks))?.ephemeralOsDiskBytes).toEqual([]);
  });

  it('needs to be told the region when several are listed', () => {
    const rows = [aSku(), aSku({ vCPUs: '8' }, { locations: ['westus'], locationInfo: [] })];
    expect(() => parseSkus(rows)).toThrow('several regions are listed (eastus, westus)');
    expect(parseSkus(rows, 'West US').sizes).toMatchObject([{ vCpus: 8 }]);
    expect(() => parseSkus(rows, 'uksouth')).toThrow('no virtual machine size is listed for uksouth');
  });

  it('asks for the whole list when it is given the names alone', () => {
    expect(() => parseSkus(['Standard_D4s_v5'])).toThrow(/az vm list-skus.*without --query/);
  });

  it('names a bad row and its field, and keeps the rest for a caller that handles it', () => {
    const rows = [aSku(), aSku({ vCPUs: 'many' }, { name: 'Standard_X' })];
    const message = 'row 2 (Standard_X): capabilities.vCPUs: expected a number';
    expect(() => parseSkus(rows)).toThrow(message);
    const faults: string[] = [];
    expect(parseSkus(rows, 'eastus', (error) => faults.push(error.message)).sizes).toHaveLength(1);
    expect(faults).toEqual([message]);
  });

  it.each([
    ['DS2_v2', 'D', 'DS_v2', '2', false],
    ['D4pls_v6', 'D', 'Dpls_v6', '6', false],
    ['M8-2ms_v2', 'M', 'Mms_v2', '2', true],
    ['M48ds_1_v3', 'M', 'Mds_v3', '3', false],
    ['NC4as_T4_v3', 'N', 'NCas_v3', '3', false],
    ['NV6_Promo', 'N', 'NV', '1', false],
  ])('takes the name %s apart', (name, family, series, version, constrained) => {
    expect(readSizeName(`Standard_${name}`)).toMatchObject({ family, series, version, constrained });
  });
});

describe('prices', () => {
  const pricesOf = (json: unknown) => withPrices([aSize()], parsePrices(json, 'eastus', NOW_MS))[0]!.prices;

  it('reads a page, pages and rows alike', () => {
    const Items = [aPrice(), aPrice({ skuName: 'D4s v5 Spot', retailPrice: 0.04 })];
    for (const json of [{ Items }, Items, Items.map((row) => ({ Items: [row] }))]) {
      expect(pricesOf(json)).toEqual({ 'on-demand': 0.192, spot: 0.04 });
    }
  });

  it.each([
    { productName: 'Virtual Machines Dsv5 Series Windows' },
    { productName: 'Dsv5 Series Cloud Services' },
    { productName: 'Dsv5 Series CloudServices' },
    { meterName: 'D4s v5 Low Priority' },
    { type: 'Reservation' },
    { type: 'DevTestConsumption' },
    { armRegionName: 'westus' },
    { effectiveStartDate: '2026-09-01T00:00:00Z' },
    { effectiveEndDate: '2026-07-31T23:59:00Z' },
    { retailPrice: 0 },
  ])('ignores a row with %j', (fields) => {
    expect(pricesOf([aPrice(), aPrice({ retailPrice: 0.01, ...fields })])).toEqual({ 'on-demand': 0.192 });
  });

  it('takes the latest price that has begun, in whichever order they come', () => {
    const rows = [
      aPrice({ retailPrice: 0.3, effectiveStartDate: '2026-06-01T00:00:00Z' }),
      aPrice({ retailPrice: 0.1, effectiveStartDate: '2025-06-01T00:00:00Z' }),
    ];
    expect([pricesOf(rows), pricesOf(rows.toReversed())]).toEqual([{ 'on-demand': 0.3 }, { 'on-demand': 0.3 }]);
  });

  it.each([
    [{ currencyCode: 'EUR' }, 'row 1 (Standard_D4s_v5): currencyCode: expected USD'],
    [{ retailPrice: -1 }, 'row 1 (Standard_D4s_v5): retailPrice'],
    [{ effectiveStartDate: 'soon' }, 'effectiveStartDate: expected a date'],
    [{ armRegionName: 'westus' }, 'no price is for eastus'],
  ])('refuses a list with %j', (fields, message) => {
    expect(() => pricesOf([aPrice(fields)])).toThrow(message);
  });
});

describe('usage', () => {
  it('gives the vCPUs left, from numbers or from the strings of the az CLI', () => {
    const rows = [
      { name: { value: 'Standard NCASv3_T4 Family' }, currentValue: '56', limit: '100' },
      { name: { value: 'lowPriorityCores' }, currentValue: 12, limit: 10 },
    ];
    expect(parseUsage({ value: rows })).toEqual({ standardncasv3_t4family: 44, lowprioritycores: 0 });
  });

  it.each(['', null, 'lots'])('does not read a limit of %j as a number', (limit) => {
    expect(() => parseUsage([{ name: { value: 'cores' }, currentValue: 0, limit }])).toThrow(
      'row 1 (cores): limit: expected a number',
    );
  });
});

it('answers any value in any field with a result or a CatalogError', () => {
  const parsers: [object, (json: unknown) => unknown][] = [
    [aSku(), (json) => parseSkus(json)],
    [aPrice(), (json) => parsePrices(json, 'eastus', NOW_MS)],
    [{ name: { value: 'cores' }, currentValue: 1, limit: 2 }, (json) => parseUsage(json)],
  ];
  fc.assert(
    fc.property(fc.constantFrom(...parsers), fc.nat(), fc.jsonValue(), ([row, parse], index, value) => {
      const keys = Object.keys(row);
      for (const json of [value, [{ ...row, [keys[index % keys.length]!]: value }]]) {
        try {
          parse(json);
        } catch (error) {
          expect(error).toBeInstanceOf(CatalogError);
        }
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});
