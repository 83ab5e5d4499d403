// Reads Azure Resource Manager through `az rest`, as the user of `az login`.
import { z } from 'zod';
import { messageOf } from '../../shared/model/errors.js';
import type { Shell } from './shell.js';

export const API = {
  resources: '2024-03-01',
  authorization: '2022-04-01',
  eventGrid: '2022-06-15',
  alerts: '2018-03-01',
  aks: '2024-02-01',
} as const;

export const RESOURCE = z.object({ id: z.string(), name: z.string() });

/** The errors that prove absence. A subscription that is not found may only be hidden from this login. */
const ABSENT = /"(ResourceNotFound|ResourceGroupNotFound|MissingSubscriptionRegistration|SubscriptionNotRegistered)"/;

/** Returns undefined if there is no such resource. */
export function get<Body>(shell: Shell, url: string, schema: z.ZodType<Body>): Body | undefined {
  try {
    return schema.parse(JSON.parse(shell.run('az', ['rest', '--method', 'get', '--url', url, '--output', 'json'])));
  } catch (error) {
    if (ABSENT.test(messageOf(error))) return undefined;
    throw error;
  }
}

export function list<Item>(shell: Shell, url: string, item: z.ZodType<Item>): Item[] {
  const page = get(shell, url, z.object({ value: z.array(item), nextLink: z.string().nullish() }));
  if (!page) return [];
  return page.nextLink ? [...page.value, ...list(shell, page.nextLink, item)] : page.value;
}

export function resourcesIn(shell: Shell, groupId: string): z.infer<typeof RESOURCE>[] {
  return list(shell, `${groupId}/resources?api-version=${API.resources}`, RESOURCE);
}

export function partsOf(id: string): Record<'subscription' | 'group' | 'name', string> {
  const parts = id.split('/');
  return { subscription: parts[2] ?? '', group: parts[4] ?? '', name: parts.at(-1) ?? '' };
}

/** The distinct subscriptions or resource groups that these resources are in, as ids in lower case. */
export function scopesOf(ids: readonly string[], level: 'subscription' | 'group'): string[] {
  const length = level === 'subscription' ? 3 : 5;
  return [...new Set(ids.map((id) => id.toLowerCase().split('/').slice(0, length).join('/')))];
}

/** Azure ignores case in ids and type names, and changes it freely. */
export function same(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
