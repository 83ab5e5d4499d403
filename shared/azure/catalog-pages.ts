import { createPipelineRequest } from '@azure/core-rest-pipeline';
import { z } from 'zod';
import type { Clock, Ports } from '../ports.js';
import { timeLimits } from './client-options.js';
import { onSameOrigin } from './replies.js';

/** At 1,000 rows a page, far more than a region has. */
const MAX_PAGES = 200;
const LISTING_TIMEOUT_MS = 120_000;
const PRICES_API_VERSION = '2023-01-01-preview';

interface Page {
  readonly rows: readonly unknown[];
  readonly nextLink?: string | null;
}

/** Every row of a listing, or an error: a part would pass for the whole. `readPage` gets no link at first. */
export async function readAllPages(
  endpoint: string,
  clock: Clock,
  readPage: (link: string | undefined) => Promise<Page>,
): Promise<unknown[]> {
  const deadlineMs = clock.nowMs() + LISTING_TIMEOUT_MS;
  const pages: Page['rows'][] = [];
  let link: string | undefined;
  while (pages.length < MAX_PAGES) {
    const { rows, nextLink } = await readPage(link);
    pages.push(rows);
    if (!nextLink) return pages.flat();
    link = onSameOrigin(nextLink, endpoint);
    if (clock.nowMs() > deadlineMs) throw new Error(`the listing took more than ${LISTING_TIMEOUT_MS / 1000} s`);
  }
  throw new Error(`the listing has more than ${MAX_PAGES} pages`);
}

export function odataString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

const pageSchema = z.object({ Items: z.array(z.unknown()), NextPageLink: z.string().nullish() });

/** The region's pay-as-you-go VM rows. The Retail Prices API has no SDK and takes no credential. */
export function listRetailPrices(
  ports: Pick<Ports, 'clock' | 'transport'>,
  endpoint: string,
  region: string,
): Promise<unknown[]> {
  const filter = `serviceName eq 'Virtual Machines' and priceType eq 'Consumption' and armRegionName eq ${odataString(region)}`;
  const firstLink = `${endpoint}?api-version=${PRICES_API_VERSION}&$filter=${encodeURIComponent(filter)}`;
  return readAllPages(endpoint, ports.clock, (link) => readPrices(ports, link ?? firstLink));
}

async function readPrices({ transport }: Pick<Ports, 'transport'>, url: string): Promise<Page> {
  const { status, bodyAsText } = await transport.sendRequest(createPipelineRequest({ url, ...timeLimits() }));
  if (status !== 200) throw new Error(`the price list answered ${status}`);
  const page = pageSchema.safeParse(JSON.parse(bodyAsText ?? ''));
  if (!page.success) throw new Error('the answer is not a page of prices');
  return { rows: page.data.Items, nextLink: page.data.NextPageLink };
}
