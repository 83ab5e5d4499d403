export { parsePrices, withPrices } from './parse-prices.js';
export { parseSkus } from './parse-skus.js';
export { parseUsage } from './parse-usage.js';
export { CatalogError, type OnBadRow } from './rows.js';
