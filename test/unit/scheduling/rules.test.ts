import { Placements } from '../../../shared/scheduling/placements.js';
import { aNode, aPod } from '../../support/objects.js';
import {
  aClaim,
  aDiskIn,
  apart,
  aStorageClass,
  HOST,
  inputOf,
  isIn,
  listening,
  mounting,
  near,
  onNodes,
  spread,
  term,
  ZONE,
} from '../../support/scheduling.js';

const node = (name: string, zone?: string, more = {}) => aNode({ name, labels: zone ? { [ZONE]: zone } : {}, ...more });
const here = node('here', 'a');
const tainted = (effect: string, name = 'here', zone = 'a') =>
  node(name, zone, { taints: [{ key: 'k', value: 'v', effect }] });
const web = { app: 'web' };
const on = (nodeName: string, more = {}) => aPod({ name: `on-${nodeName}`, nodeName, labels: web, ...more });
const terminating = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } };
const team = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'other', labels: { team: 'x' } } };
const oneDisk = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'CSINode',
  metadata: { name: 'here' },
  spec: { drivers: [{ name: 'disk.csi.azure.com', nodeID: 'here', allocatable: { count: 1 } }] },
};
const twoZones = [here, node('there', 'b'), on('here')];
const disks = [here, aStorageClass(), aClaim('a'), aClaim('b'), oneDisk, on('here', { spec: mounting('a') })];

it.each<[string, object, object[], string | undefined]>([
  ['an exact fit', { cpu: 3 }, [here, on('here', { cpu: 1 })], undefined],
  ['a millicore too many', { cpu: '3001m' }, [here, on('here', { cpu: 1 })], 'Resources'],
  ['room that a finished pod held', { cpu: 4 }, [here, on('here', { status: { phase: 'Succeeded' } })], undefined],
  ['no request on an overcommitted node', { cpu: 0 }, [here, on('here', { cpu: 5 })], undefined],
  ['an extended resource that the node lacks', { resources: { 'example.com/fpga': 1 } }, [here], 'Resources'],
  ['a cordoned node', {}, [node('here', 'a', { spec: { unschedulable: true } })], 'NodeClosed'],
  ['a NoSchedule taint', {}, [tainted('NoSchedule')], 'Taint'],
  ['a NoExecute taint', {}, [tainted('NoExecute')], 'Taint'],
  ['a PreferNoSchedule taint', {}, [tainted('PreferNoSchedule')], undefined],
  ['a tolerated taint', { tolerations: [{ key: 'k', value: 'v' }] }, [tainted('NoExecute')], undefined],
  ['another zone in the selector', { nodeSelector: { [ZONE]: 'b' } }, [here], 'NodeAffinity'],
  ['a second affinity term that matches', { spec: onNodes([isIn(ZONE, 'b')], [isIn(ZONE, 'a')]) }, [here], undefined],
  [
    'a port held on every address',
    { spec: listening(80, { hostIP: '10.0.0.4' }) },
    [here, on('here', { spec: listening(80) })],
    'HostPort',
  ],
  [
    'a port held for another protocol',
    { spec: listening(53, { protocol: 'UDP' }) },
    [here, on('here', { spec: listening(53) })],
    undefined,
  ],
  [
    'affinity met elsewhere in the zone',
    { spec: near(term(ZONE, 'web')) },
    [here, node('next', 'a'), on('next')],
    undefined,
  ],
  [
    'affinity met only in another zone',
    { spec: near(term(ZONE, 'web')) },
    [here, node('far', 'b'), on('far')],
    'PodAffinity',
  ],
  ['affinity to itself as the first of its kind', { spec: near(term(ZONE, 'web')) }, [here], undefined],
  [
    'two affinity terms met by different pods',
    { spec: near(term(HOST, 'web'), term(HOST, 'db')) },
    [here, on('here'), on('here', { name: 'db', labels: { app: 'db' } })],
    'PodAffinity',
  ],
  ['its own anti-affinity', { spec: apart(term(HOST, 'web')) }, [here, on('here')], 'PodAntiAffinity'],
  [
    "a neighbour's anti-affinity",
    {},
    [here, on('here', { labels: {}, spec: apart(term(ZONE, 'web')) })],
    'PodAntiAffinity',
  ],
  [
    'anti-affinity and a match in another namespace',
    { spec: apart(term(HOST, 'web')) },
    [here, on('here', { namespace: 'other' })],
    undefined,
  ],
  [
    'anti-affinity that selects that namespace',
    { spec: apart(term(HOST, 'web', { namespaceSelector: { matchLabels: { team: 'x' } } })) },
    [here, team, on('here', { namespace: 'other' })],
    'PodAntiAffinity',
  ],
  ['a skew of two', { spec: spread(ZONE, 'web') }, twoZones, 'TopologySpread'],
  ['a skew of two under maxSkew 2', { spec: spread(ZONE, 'web', { maxSkew: 2 }) }, twoZones, undefined],
  ['a spread with one domain', { spec: spread(ZONE, 'web') }, [here, on('here')], undefined],
  [
    'a spread short of minDomains',
    { spec: spread(ZONE, 'web', { minDomains: 2 }) },
    [here, on('here')],
    'TopologySpread',
  ],
  [
    'a spread beside a terminating pod',
    { spec: spread(ZONE, 'web') },
    [here, node('there', 'b'), on('here', terminating)],
    undefined,
  ],
  [
    'a spread whose selector excludes the empty zone',
    { nodeSelector: { [ZONE]: 'a' }, spec: spread(ZONE, 'web') },
    twoZones,
    undefined,
  ],
  [
    'a spread that ignores its selector',
    { nodeSelector: { [ZONE]: 'a' }, spec: spread(ZONE, 'web', { nodeAffinityPolicy: 'Ignore' }) },
    twoZones,
    'TopologySpread',
  ],
  [
    'a spread with a tainted empty zone',
    { spec: spread(ZONE, 'web') },
    [here, on('here'), tainted('NoSchedule', 'there', 'b')],
    'TopologySpread',
  ],
  [
    'a spread that honours taints',
    { spec: spread(ZONE, 'web', { nodeTaintsPolicy: 'Honor' }) },
    [here, on('here'), tainted('NoSchedule', 'there', 'b')],
    undefined,
  ],
  ['a spread and a node without the key', { spec: spread(ZONE, 'web') }, [node('here')], 'TopologyKey'],
  ['a disk in another zone', { spec: mounting('data') }, [here, ...aDiskIn('b')], 'VolumeTopology'],
  ['a missing claim', { spec: mounting('data') }, [here], 'VolumeClaim'],
  [
    'an unbound claim that binds at once',
    { spec: mounting('a') },
    [here, aClaim('a'), aStorageClass('Premium_LRS', { volumeBindingMode: 'Immediate' })],
    'VolumeClaim',
  ],
  ['one disk more than the node attaches', { spec: mounting('b') }, disks, 'AttachLimit'],
  ['a disk that is already attached', { spec: mounting('a') }, disks, undefined],
])('judges %s', (_, options, objects, code) => {
  const { cluster, fleet, pods } = inputOf([aPod({ labels: web, ...options }), ...objects]);
  expect(new Placements(cluster, fleet).check(pods[0], 'here')?.code).toBe(code);
});

it('restores removed nodes and moved pods at a checkpoint', () => {
  const { cluster, fleet, pods } = inputOf([aPod({ labels: web, spec: spread(ZONE, 'web') }), ...twoZones]);
  const placements = new Placements(cluster, fleet);
  const verdicts = () => ['here', 'there'].map((name) => placements.check(pods[0], name)?.code);
  const undo = placements.checkpoint();

  placements.add(cluster.pods[1], 'there');
  expect(verdicts()).toEqual([undefined, 'TopologySpread']);
  placements.removeNode('there');
  expect(verdicts()).toEqual([undefined, 'NodeClosed']);
  undo();

  expect(verdicts()).toEqual(['TopologySpread', undefined]);
});
