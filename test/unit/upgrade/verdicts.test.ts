import { whyUnneeded } from '../../../shared/disruption/drain/unneeded.js';
import { isUnproven } from '../../../shared/images/policy.js';
import { IMAGE_LABEL, lineageOf } from '../../../shared/model/image-names.js';
import { LABEL } from '../../../shared/model/labels.js';
import { addLaunches } from '../../../shared/provider/launches.js';
import { successorOf } from '../../../shared/provisioning/node-groups/successor.js';
import { imagesSchema } from '../../../shared/state/image-record.js';
import { closeTrial, idleSources, judgeTrial, lostTrial } from '../../../shared/upgrade/canary.js';
import { findDrift } from '../../../shared/upgrade/drift.js';
import { noteCanary, noteFailed } from '../../../shared/upgrade/goals.js';
import { decideDrift } from '../../../shared/upgrade/replacements.js';
import { node, pod, pool, scene } from '../../support/disruption-scene.js';
import { silent, snapshotOf } from '../../support/node-groups.js';
import { aNodePool } from '../../support/objects.js';
import { isIn } from '../../support/scheduling.js';

const [OLD, NEW] = ['AKSUbuntu-2204gen2containerd-202601.05.0', 'AKSUbuntu-2204gen2containerd-202601.12.0'];

const record = (verdicts: Record<string, string>) =>
  imagesSchema.parse({
    formatVersion: 1,
    images: Object.fromEntries(Object.entries(verdicts).map(([name, verdict]) => [name, { seenAtMs: 0, verdict }])),
    snapshots: { kept: { image: OLD, platform: 'Ubuntu-amd64', family: 'D', takenAtMs: 0 } },
  });

it('takes an earlier canary back to the approved image once its own is rejected, and no other node', () => {
  const images = record({ [OLD]: 'approved', [NEW]: 'untried' });
  const nodes = ['canary', 'other'].map((name) => node(name, 4, { labels: { [IMAGE_LABEL]: NEW } }));
  const snapshot = { ...snapshotOf([pool(), ...nodes]), images };
  noteCanary(images, NEW, 'canary');
  expect(findDrift(snapshot)).toEqual([]);

  const trial = { goal: '', nodePool: 'default', image: NEW, soakMs: 0, startedAtMs: 0, unwell: [] };
  noteFailed(images, trial, NEW, 'it never joined', snapshot.nowMs);
  expect(findDrift(snapshot)).toMatchObject([
    { node: { name: 'canary' }, causes: [`it runs ${NEW} and not ${OLD}`], extent: 'image', untriedImage: undefined },
  ]);
});

it.each([
  ['nothing has a verdict yet', { [NEW]: 'untried' }, false],
  ['it was approved while the pool was being created', { [NEW]: 'approved' }, false],
  ['an older one is approved', { [OLD]: 'approved', [NEW]: 'untried' }, true],
  ['it is rejected', { [NEW]: 'rejected' }, true],
])("warns of a new pool's image when %s (%j): %s", (_, verdicts, warns) => {
  expect(isUnproven(NEW, record(verdicts))).toBe(warns);
});

it.each([
  ['is on the old image', OLD, true, true],
  ['is Ready on the new image already', NEW, true, false],
  ['is not Ready on the new image', NEW, false, true],
])("while the only workload's pod %s (%s, %s), an idle node keeps its image: %s", (_, image, ready, keeps) => {
  const on = (name: string, running: string) => node(name, 4, { labels: { [IMAGE_LABEL]: running } });
  const images = { ...record({ [OLD]: 'approved', [NEW]: 'untried' }), newest: { [lineageOf(NEW)]: NEW } };
  const snapshot = { ...snapshotOf([pool(), on('idle', OLD), on('busy', image), pod('web', 'busy')]), images };
  const cluster = { ...snapshot.cluster, pods: snapshot.cluster.pods.map((each) => ({ ...each, ready })) };
  const idle = findDrift(snapshot).filter((each) => each.node.name === 'idle');
  expect(idle.map(idleSources({ ...snapshot, cluster }))).toEqual([keeps]);
});

it.each([
  [9, true],
  [10, false],
])('once a pod has been Ready on the new image for %i minutes, an idle node keeps its own: %s', (minutes, keeps) => {
  const on = (name: string, running: string) => node(name, 4, { labels: { [IMAGE_LABEL]: running } });
  const images = { ...record({ [OLD]: 'approved', [NEW]: 'untried' }), newest: { [lineageOf(NEW)]: NEW } };
  const nodes = [on('idle', OLD), on('old', OLD), on('new', NEW)];
  const snapshot = { ...snapshotOf([pool(), ...nodes, pod('db', 'old'), pod('web', 'new')]), images };
  const readyChangedAtMs = snapshot.nowMs - minutes * 60_000;
  const cluster = {
    ...snapshot.cluster,
    pods: snapshot.cluster.pods.map((each) => ({ ...each, ready: true, readyChangedAtMs })),
  };
  const idle = findDrift(snapshot).filter((each) => each.node.name === 'idle');
  expect(idle.map(idleSources({ ...snapshot, cluster }))).toEqual([keeps]);
});

it('buys an on-demand canary for an on-demand node, whose pods may shun spot', () => {
  const either = aNodePool({ requirements: [isIn(LABEL.capacityType, 'spot', 'on-demand')] });
  const input = scene([either, node('old'), node('roomy'), pod('web', 'old')]);
  const { moves } = decideDrift(input, new Map([['old', { forced: false, forCanary: true }]]));
  expect(moves.flatMap(({ launch }) => launch).map(({ offering }) => offering.capacityType)).toEqual(['on-demand']);
});

it('keeps an unused canary if a pod lands on it before it is removed', () => {
  const snapshot = snapshotOf([pool(), node('canary')]);
  const { ledger, cluster, nowMs } = snapshot;
  ledger.trial = { goal: '', nodePool: 'default', soakMs: 0, startedAtMs: 0, unwell: [], move: 'm', node: 'canary' };
  closeTrial(ledger, snapshot, { kind: 'Void', cause: 'the upgrade was cancelled' });
  const later = snapshotOf([pool(), node('canary'), pod('web', 'canary')]).cluster;
  expect([cluster, later].map((each) => whyUnneeded(ledger.moves[0], each, nowMs))).toEqual([
    undefined,
    'it is in use now',
  ]);
});

/** The verdict on a canary that has soaked for half an hour. Each pod is a revision of `web`, a node, and how it fares. */
function verdictWith(...pods: [revision: string, node: string, state: 'Ready' | 'starting' | 'broken'][]) {
  const nodes = [
    node('old', 4, { labels: { [IMAGE_LABEL]: OLD } }),
    node('canary', 4, { labels: { [IMAGE_LABEL]: NEW } }),
  ];
  const made = pods.map(([hash, nodeName], at) =>
    pod(`web-${at}`, nodeName, 1, {
      owner: { kind: 'ReplicaSet', name: `web-${hash}` },
      labels: { 'pod-template-hash': hash },
    }),
  );
  const snapshot = snapshotOf([pool(), ...nodes, ...made]);
  const longAgoMs = snapshot.nowMs - 30 * 60_000;
  const timed = snapshot.cluster.pods.map((each, at) => {
    const sinceMs = pods[at][2] === 'starting' ? snapshot.nowMs - 30_000 : longAgoMs;
    return { ...each, ready: pods[at][2] === 'Ready', scheduledAtMs: sinceMs, readyChangedAtMs: sinceMs };
  });
  const trial = { node: 'canary', image: NEW, soakMs: 600_000, unwell: [], soakingSinceMs: longAgoMs };
  const health = { well: !pods.some(([, , state]) => state === 'broken'), sinceMs: longAgoMs };
  return judgeTrial({ ...trial, health }, { ...snapshot, cluster: { ...snapshot.cluster, pods: timed } }).kind;
}

it('blames an image for a broken pod only if nothing shows that its release is at fault', () => {
  expect(verdictWith(['a', 'canary', 'broken'])).toBe('Failed');
  expect(verdictWith(['a', 'canary', 'broken'], ['a', 'old', 'Ready'])).toBe('Failed');
  expect(verdictWith(['b', 'canary', 'broken'], ['a', 'old', 'Ready'])).toBe('Open');
  expect(verdictWith(['b', 'canary', 'broken'], ['a', 'canary', 'Ready'])).toBe('Open');
});

it('takes no pod that is starting for one that keeps falling over', () => {
  expect(verdictWith(['a', 'canary', 'Ready'], ['a', 'canary', 'starting'])).toBe('Passed');
});

it.each([
  ['Succeeded', 'Failed'],
  ['UpgradingNodeImageVersion', 'Void'],
])('a canary that is down while its agent pool is %s is %s', (state, kind) => {
  const snapshot = snapshotOf([pool(), silent('canary', 1, 6)]);
  const trial = { node: 'canary', soakMs: 0, unwell: [], health: { well: false, sinceMs: 0 } };
  expect(judgeTrial(trial, { ...snapshot, pools: [{ ...snapshot.pools[0], state }] }).kind).toBe(kind);
});

it('buys the canary in another zone if a hard spread sends its pod there', () => {
  const labelSelector = { matchLabels: { app: 'web' } };
  const rule = { topologyKey: LABEL.zone, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector };
  const options = {
    labels: { app: 'web' },
    owner: { kind: 'ReplicaSet', name: 'web' },
    spec: { topologySpreadConstraints: [rule] },
  };
  const nodes = [node('old'), node('same'), node('full', 2, { zone: 2 })];
  const input = scene([
    ...nodes,
    pod('a', 'old', 1, options),
    pod('b', 'same', 1, options),
    pod('db', 'full', '1500m'),
  ]);
  const { moves } = decideDrift(input, new Map([['old', { forced: false, forCanary: true }]]));
  expect(moves.flatMap(({ launch }) => launch).map(({ offering }) => offering.zone)).toEqual(['eastus-3']);
});

it.each([
  [undefined, true],
  ['found-again', undefined],
])('while the canary is %s, the next launch tries the new image: %s', (canary, triesImage) => {
  const snapshot = snapshotOf([pool(), node('old')]);
  const { ledger } = snapshot;
  ledger.trial = { goal: '', nodePool: 'default', image: NEW, soakMs: 0, startedAtMs: 0, unwell: [], node: canary };
  addLaunches(ledger, snapshot, [successorOf(snapshot.cluster.nodes[0], snapshot, [])]);
  expect(ledger.launches.map((launch) => launch.triesImage)).toEqual([triesImage]);
});

it.each([
  [false, { node: 'canary', image: NEW }],
  [true, undefined],
])('after a newer release, a forgotten canary whose pod is Ready (%s) is judged again: %j', (ready, trial) => {
  const NEWER = NEW.replace('12.0', '19.0');
  const images = {
    ...record({ [OLD]: 'approved', [NEW]: 'untried', [NEWER]: 'untried' }),
    newest: { [lineageOf(NEW)]: NEWER },
  };
  noteCanary(images, NEW, 'canary');
  const seen = snapshotOf([pool(), node('canary', 4, { labels: { [IMAGE_LABEL]: NEW } }), pod('web', 'canary')]);
  const snapshot = { ...seen, images, cluster: { ...seen.cluster, pods: [{ ...seen.cluster.pods[0], ready }] } };
  expect(lostTrial(findDrift(snapshot), snapshot)).toEqual(trial && expect.objectContaining(trial));
});

it.each([
  ['active', 'pod default/web on canary canary is not Ready'],
  ['observe', undefined],
])('in mode %s, a failed canary that still breaks its pod is drained again, because %s', (mode, failure) => {
  const images = record({ [OLD]: 'approved', [NEW]: 'rejected' });
  noteCanary(images, NEW, 'canary');
  const objects = [pool(), node('canary', 4, { labels: { [IMAGE_LABEL]: NEW } }), pod('web', 'canary')];
  const seen = snapshotOf(objects, undefined, mode);
  const snapshot = { ...seen, images, cluster: { ...seen.cluster, pods: [{ ...seen.cluster.pods[0], ready: false }] } };
  expect(lostTrial(findDrift(snapshot), snapshot)?.failure).toBe(failure);
});
