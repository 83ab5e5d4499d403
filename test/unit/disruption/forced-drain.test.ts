import { expect, it } from '@jest/globals';
import { forcedAtMs } from '../../../shared/disruption/drain/deadlines.js';
import { aNode, clusterOf } from '../../support/objects.js';

const MINUTE = 60_000;

it.each([5, 20])("a repair's 15 minutes run from its drain, though the Node is deleted at minute %i", (minute) => {
  const cluster = clusterOf(aNode({ metadata: { deletionTimestamp: new Date(minute * MINUTE).toISOString() } }));
  const move = { sources: [{ node: 'node' }], drainStartedAtMs: 10 * MINUTE, forceAfterMs: 15 * MINUTE };
  expect(forcedAtMs({ ...move, reason: 'Unhealthy' }, cluster)).toBe(25 * MINUTE);
  expect(forcedAtMs({ ...move, reason: 'Deleted' }, cluster)).toBe((minute + 15) * MINUTE);
});
