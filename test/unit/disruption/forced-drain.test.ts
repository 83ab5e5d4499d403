import { expect, it } from '@jest/globals';
import { deleteOverdue } from '../../../orchestrations/steps/replace/evict.js';
import { forcedAtMs } from '../../../shared/disruption/drain/deadlines.js';
import { aNode, aPod, clusterOf } from '../../support/objects.js';

const MINUTE = 60_000;

it.each([5, 20])("a repair's 15 minutes run from its drain, though the Node is deleted at minute %i", (minute) => {
  const cluster = clusterOf(aNode({ metadata: { deletionTimestamp: new Date(minute * MINUTE).toISOString() } }));
  const move = { sources: [{ node: 'node' }], drainStartedAtMs: 10 * MINUTE, forceAfterMs: 15 * MINUTE };
  expect(forcedAtMs({ ...move, reason: 'Unhealthy' }, cluster)).toBe(25 * MINUTE);
  expect(forcedAtMs({ ...move, reason: 'Deleted' }, cluster)).toBe((minute + 15) * MINUTE);
});

it('deletes overdue pods largest first, so that each finds the room that was kept for it', async () => {
  const sizes = { a: '250m', b: 2, c: 1 };
  const cluster = clusterOf(
    aNode(),
    ...Object.entries(sizes).map(([name, cpu]) => aPod({ name, cpu, nodeName: 'node' })),
  );
  const move = {
    id: 'm',
    phase: 'Draining',
    reason: 'Drifted',
    sources: [{ node: 'node' }],
    workloads: [],
    drainStartedAtMs: 0,
    forceAfterMs: MINUTE,
  };
  const deleted: string[] = [];
  const context = {
    ledger: { change: async (edit) => edit({ moves: [move], displaced: {} }) },
    kubernetes: { request: async (_, path: string) => ({ status: deleted.push(path.at(-1)) && 200 }) },
    log: { warn() {} },
  };
  await deleteOverdue({ context, move, cluster, nowMs: MINUTE }, cluster.pods);
  expect(deleted).toEqual(['b', 'c', 'a']);
});
