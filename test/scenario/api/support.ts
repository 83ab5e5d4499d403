import { expect } from '@jest/globals';
import { match } from 'path-to-regexp';
import type { World } from '../../../emulator/world.js';
import { ROUTES } from '../../../functions/http/table.js';
import { problemView } from '../../../shared/api/views.js';

export const DEMO = '/api/clusters/demo';

const NEVER = '0 0 0 1 1 *';
export const NO_TIMERS = {
  JOINER_SCALE_SCHEDULE: NEVER,
  JOINER_CONSOLIDATE_SCHEDULE: NEVER,
  JOINER_HOUSEKEEPING_SCHEDULE: NEVER,
};

/** Calls the app, and holds each answer to its route's schema: no field missing, and none undeclared. */
export function clientOf(world: World, headers = {}) {
  return async (method: string, url: string, body?: unknown) => {
    const reply = await world.http(method, url, body, headers);
    const route = ROUTES.find(
      (each) => each.method === method && match(`/api/${each.path.replace(/\{(\w+)\}/g, ':$1')}`)(url.split('?')[0]),
    );
    const schema = reply.status >= 400 ? problemView : route.responses[reply.status];
    expect(schema.parse(reply.body)).toEqual(reply.body);
    return reply;
  };
}

export function urlOf({ path }): string {
  return `/api/${path.replace('{name}', 'demo').replace(/\{\w+\}/g, 'x')}`;
}
