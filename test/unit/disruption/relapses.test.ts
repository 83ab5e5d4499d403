import { whyUnneeded } from '../../../shared/disruption/drain/unneeded.js';
import { detectForced } from '../../../shared/disruption/forced/detect.js';
import { enterForced, planForced } from '../../../shared/disruption/forced/plan.js';
import { repairRateLimit } from '../../../shared/provisioning/sick-rounds.js';
import { emptyLedger, type Ledger } from '../../../shared/state/ledger.js';
import { NOW_MS } from '../../support/disruption.js';
import { HOUR, node, pod, pool } from '../../support/disruption-scene.js';
import { silent, snapshotOf } from '../../support/node-groups.js';

/** Plans repairs for a cluster of one node, which has been sick for half an hour, and says why it is kept, if it is. */
function whyKept(
  ledger: Ledger,
  name: string,
  atHours: number,
  { type = 'XIDErrors', bornAtHours = atHours - 1 } = {},
) {
  const nowMs = NOW_MS + atHours * HOUR;
  const lastTransitionTime = new Date(nowMs - HOUR / 2).toISOString();
  const conditions = [type, 'Ready'].map((each) => ({ type: each, status: 'True', lastTransitionTime }));
  const sick = node(name, 4, { ageHours: -bornAtHours, status: { conditions } });
  const snapshot = { ...snapshotOf([pool(), sick]), ledger, nowMs };
  const disruptions = detectForced(ledger, { ...snapshot, ...snapshot.cluster });
  const plan = planForced(disruptions, snapshot);
  expect([...plan.moves, ...plan.held]).toHaveLength(1);
  enterForced(ledger, snapshot, disruptions, plan);
  Object.assign(ledger, { moves: [], launches: [] });
  return [...plan.held.values()][0];
}

function afterThreeRepairs(): Ledger {
  const ledger = emptyLedger(NOW_MS);
  expect(['a', 'b', 'c'].map((name, at) => whyKept(ledger, name, 2 * at))).toEqual(Array(3).fill(undefined));
  return ledger;
}

it('stops repairing a small group whose new nodes get the same fault, and tries again a day later', () => {
  const ledger = afterThreeRepairs();
  expect(whyKept(ledger, 'd', 6)).toContain('3 nodes of NodePool default were replaced for it within a day');
  expect(whyKept(ledger, 'd', 24, { bornAtHours: 5 })).toBeUndefined();
});

it.each([{ type: 'KernelDeadlock' }, { bornAtHours: -1 }])('still repairs a fourth node with %j', (difference) => {
  expect(whyKept(afterThreeRepairs(), 'd', 6, difference)).toBeUndefined();
});

it('counts a node once, however often its repair is cancelled', () => {
  const ledger = emptyLedger(NOW_MS);
  for (const atHours of [0, 2, 4]) whyKept(ledger, 'a', atHours);
  expect(whyKept(ledger, 'b', 6)).toBeUndefined();
});

it('buys no canary for a sick node whose pod a limit leaves no room for', () => {
  const lastTransitionTime = new Date(NOW_MS - HOUR).toISOString();
  const conditions = ['KernelDeadlock', 'Ready'].map((type) => ({ type, status: 'True', lastTransitionTime }));
  const sick = node('sick', 4, { ageHours: 2, status: { conditions } });
  const snapshot = snapshotOf([pool({ limits: { cpu: '6' } }), sick, pod('web', 'sick', 3)]);
  const { moves, held } = planForced(detectForced(snapshot.ledger, { ...snapshot, ...snapshot.cluster }), snapshot);
  expect([moves, [...held.values()]]).toEqual([[], ['pod default/web fits nowhere else']]);
});

it.each([
  [-1, undefined],
  [1, 'it is Ready again'],
])('a sick node that turned Ready %i minutes after its repair was decided is kept because: %s', (minutes, cause) => {
  const since = (ms: number) => ({ status: 'True', lastTransitionTime: new Date(NOW_MS - HOUR + ms).toISOString() });
  const conditions = [
    { type: 'KernelDeadlock', ...since(-HOUR) },
    { type: 'Ready', ...since(minutes * 60_000) },
  ];
  const { cluster } = snapshotOf([pool(), node('sick', 4, { ageHours: 3, status: { conditions } })]);
  const move = { reason: 'Unhealthy', decidedAtMs: NOW_MS - HOUR, sources: [{ node: 'sick' }], workloads: [] };
  expect(whyUnneeded(move, cluster, NOW_MS)).toBe(cause);
});

it('calls an early repair off once no pod waits for its room', () => {
  const move = { id: 'm', reason: 'Unhealthy', isUrgent: true, sources: [{ node: 'dead' }], workloads: [] };
  const causeWith = (...pods) =>
    whyUnneeded(move, snapshotOf([pool(), silent('dead', 1, 10), ...pods]).cluster, NOW_MS);
  expect([causeWith(pod('web', undefined)), causeWith()]).toEqual([undefined, 'it no longer needs repair']);
});

it.each([
  [59, 'the rate limit holds until'],
  [60, undefined],
])('after three nodes in a row died, one that has been dead for %i minutes is held: %s', (minutes, message) => {
  const snapshot = snapshotOf([pool(), silent('dead', 1, minutes)]);
  const [dead] = snapshot.cluster.nodes;
  const atMs = dead.createdAtMs - 60_000;
  snapshot.ledger.rounds = [
    { node: 'c', nodePool: 'default', condition: 'Ready', atMs, earlierMs: [atMs - 2, atMs - 1] },
  ];
  const sickness = { node: dead, condition: 'Ready', sinceMs: NOW_MS - minutes * 60_000, needsCanary: true };
  expect(repairRateLimit(sickness, snapshot)?.message).toEqual(message && expect.stringContaining(message));
});

it.each([
  [[], 1],
  [[node('survivor', 4, { zone: 1 })], 0],
])('repairs ahead of time under a limit only in a zone with no Ready node (%#)', (survivors, due) => {
  const snapshot = snapshotOf([
    pool(),
    silent('a', 1, 10),
    silent('b', 1, 10),
    node('c', 4, { zone: 2 }),
    ...survivors,
  ]);
  snapshot.ledger.atLimit = { atMs: NOW_MS, nodePools: ['default'], workloads: [] };
  expect(detectForced(snapshot.ledger, { ...snapshot, ...snapshot.cluster })).toHaveLength(due);
});
