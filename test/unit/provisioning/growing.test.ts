import { addMoves } from '../../../shared/disruption/moves.js';
import { LABEL } from '../../../shared/model/labels.js';
import { decideProvisioning, enterProvisioning } from '../../../shared/provisioning/decide.js';
import { needsProvisioning } from '../../../shared/provisioning/demand.js';
import { successorOf } from '../../../shared/provisioning/node-groups/members.js';
import type { PlannedNode } from '../../../shared/scheduling/types.js';
import { adoptWork } from '../../../shared/state/leases.js';
import { aMarket, aSize } from '../../support/catalog.js';
import { NOW_MS } from '../../support/disruption.js';
import { node, pod, pool } from '../../support/disruption-scene.js';
import {
  group,
  inZones,
  kindOf,
  kindsOf,
  resting,
  silent,
  snapshotOf,
  withMinimum,
} from '../../support/node-groups.js';
import { aDaemonSet, aNodePool } from '../../support/objects.js';
import { isIn } from '../../support/scheduling.js';

const decide = (...args: Parameters<typeof snapshotOf>) => decideProvisioning(snapshotOf(...args));
const bought = (...args: Parameters<typeof snapshotOf>) => kindsOf(decide(...args).launch);
const pending = (name: string, cpu: number) => pod(name, undefined, cpu, { unschedulable: true });
const sizes = (...vCpus: number[]) => isIn(LABEL.instanceType, ...vCpus.map((count) => `Standard_D${count}s_v5`));

describe('a node group', () => {
  it('fills its emptiest zones with the cheapest size', () => {
    expect(bought([group(6), ...inZones([2, 0, 1])])).toEqual(['D2@2', 'D2@2', 'D2@3']);
  });

  it('passes over a size that its DaemonSets would fill', () => {
    expect(bought([group(1), aDaemonSet({ cpu: 2 })])).toEqual(['D4@1']);
  });

  it('follows the listed order of sizes when prioritized', () => {
    const options = { requirements: [sizes(8, 2)], annotations: { 'joiner/allocation-strategy': 'prioritized' } };
    expect(bought([group(2, options)])).toEqual(['D8@1', 'D8@2']);
  });

  it('is spot only if the NodePool names spot', () => {
    const withTypes = (...requirements) => aNodePool({ requirements, spec: { replicas: 1 } });
    expect(bought([withTypes()])).toEqual(['D2@1']);
    expect(bought([withTypes(isIn(LABEL.capacityType, 'spot', 'on-demand'))])).toEqual(['D2@1 spot']);
  });

  it('spreads spot over the sizes that cost about the same', () => {
    const priced = (family: string, spot: number) => aSize({ name: `Standard_${family}4s_v5`, prices: { spot } });
    const market = aMarket({ sizes: [priced('D', 0.04), priced('E', 0.042), priced('F', 0.09)] });
    const nodePool = aNodePool({ requirements: [isIn(LABEL.capacityType, 'spot')], spec: { replicas: 6 } });
    const families = decide([nodePool], market).launch.map(({ offering }) => offering.size.name[9]);
    expect(families.sort().join('')).toBe('DDDEEE');
  });

  it('falls back to another size in the zone, and then to another zone', () => {
    const backoffs = [resting({ zone: 'eastus-1', size: 'Standard_D2s_v5' }), resting({ zone: 'eastus-3' })];
    expect(bought([group(4)], aMarket({ backoffs }))).toEqual(['D2@2', 'D2@2', 'D4@1', 'D4@1']);
  });

  it('stops trying a zone in which three kinds of launch have failed', () => {
    const backoffs = [2, 4, 8].map((count) => resting({ zone: 'eastus-1', size: `Standard_D${count}s_v5` }));
    expect(bought([group(3)], aMarket({ backoffs }))).toEqual(['D2@2', 'D2@2', 'D2@3']);
  });

  it.each([
    ['quota', group(3), aMarket({ quota: { cores: 4 } }), 2, /1 node short of replicas: 3, .*quota cores/],
    ['a limit', group(3, { limits: { nodes: 1 } }), aMarket(), 1, /2 nodes short .* exceed limits.nodes/],
    ['a backoff', group(3), aMarket({ backoffs: [resting({})] }), 0, /3 nodes short .*sold out/],
    ['its requirements', group(3, { requirements: [sizes(3)] }), aMarket(), 0, /no size on sale/],
  ])('buys what it can and says why when held by %s', (_, nodePool, market, count, warning) => {
    const { launch, warnings } = decide([nodePool], market);
    expect(launch).toHaveLength(count);
    expect(warnings).toEqual([expect.stringMatching(warning)]);
  });

  it('gives pods the room on its way, and does not grow for them', () => {
    const { launch, unschedulable } = decide([group(1), pending('a', 1.5), pending('b', 1.5)]);
    expect(launch.map(({ pods }) => pods.length)).toEqual([1]);
    expect(unschedulable.map(({ reasons }) => reasons[0].code)).toEqual(['NodeGroup']);
  });

  it('shares the quota with the nodes bought for pods', () => {
    const objects = [group(2), pool({ name: 'dynamic' }), pending('big', 3)];
    expect(bought(objects, aMarket({ quota: { cores: 8 } }))).toEqual(['D2@1', 'D2@2', 'D4@3']);
    expect(bought(objects, aMarket({ quota: { cores: 6 } }))).toEqual(['D2@1', 'D2@2']);
  });

  it('counts the nodes on their way, and wakes provisioning only when it is scaled', () => {
    const snapshot = snapshotOf([group(3)]);
    const { ledger, cluster } = snapshot;
    expect(needsProvisioning(cluster, ledger, NOW_MS)).toBe(true);
    enterProvisioning(ledger, snapshot, decideProvisioning(snapshot));
    adoptWork(ledger, 'provision', NOW_MS);

    expect(decideProvisioning(snapshot).launch).toEqual([]);
    expect(needsProvisioning(cluster, ledger, NOW_MS)).toBe(false);
    expect(needsProvisioning(snapshotOf([group(4)]).cluster, ledger, NOW_MS)).toBe(true);
  });

  it('is only reported in observe mode', () => {
    const { launch, withheld } = decide([group(2)], aMarket(), 'observe');
    expect([launch.length, withheld.length]).toEqual([0, 2]);
  });

  it('makes up for a member that is about to be evicted', () => {
    const annotations = { 'joiner/eviction-deadline': new Date(NOW_MS + 9000).toISOString() };
    expect(bought([group(3), ...inZones([1, 1]), node('c', 4, { zone: 3, annotations })])).toEqual(['D2@3']);
  });

  it('buys nothing beside a move that brings a replacement, even once that launch has failed', () => {
    const snapshot = snapshotOf([group(3), ...inZones([1, 1, 1])]);
    const [source] = snapshot.cluster.nodes;
    const launch = [successorOf(source, snapshot, []) as PlannedNode];
    addMoves(snapshot.ledger, snapshot, [{ reason: 'Unhealthy', sources: [source], launch, placed: [], saving: 0 }]);
    expect(decideProvisioning(snapshot).launch).toEqual([]);
    snapshot.ledger.launches = [];
    expect(decideProvisioning(snapshot).launch).toEqual([]);
    snapshot.ledger.moves[0].phase = 'Draining';
    expect(kindsOf(decideProvisioning(snapshot).launch)).toEqual(['D2@1']);
  });

  it.each([
    ['a zone that has been silent for five minutes', [silent('c0', 3, 5), silent('c1', 3, 5)], ['D2@1', 'D2@2']],
    ['no shorter silence', [silent('c0', 3, 4), silent('c1', 3, 4)], []],
    ['no single node in a working zone', [silent('c0', 3, 60), node('c1', 4, { zone: 3 })], []],
  ])('makes up for %s', (_, third, expected) => {
    expect(bought([group(6), ...inZones([2, 2]), ...third])).toEqual(expected);
  });

  it('buys nothing when every zone is silent, and at most half again when a fault spreads', () => {
    const everywhere = [1, 2, 3].map((zone) => silent(`n${zone}`, zone, 30));
    expect(bought([group(3), ...everywhere])).toEqual([]);
    const other = node('other', 4, { labels: { [LABEL.nodePool]: 'other', [LABEL.zone]: '0' } });
    expect(bought([group(3), other, ...everywhere])).toHaveLength(2);
    expect(bought([group(3), other, ...everywhere, silent('n4', 1, 9), silent('n5', 2, 9)])).toEqual([]);
  });
});

describe('a minimum', () => {
  it('is topped up to, counting the nodes bought for pods', () => {
    expect(bought([withMinimum(3), pending('big', 6)])).toEqual(['D2@2', 'D2@3', 'D8@1']);
  });

  it('does not keep the NodePool from growing past it', () => {
    expect(bought([withMinimum(1), node('a', 2), pending('big', 6)])).toEqual(['D8@2']);
  });
});

describe('a successor', () => {
  function successor(objects: object[], market = aMarket(), planned: PlannedNode[] = []) {
    const snapshot = snapshotOf(objects, market);
    return successorOf(snapshot.cluster.nodes[0], snapshot, planned);
  }
  const kind = (...args: Parameters<typeof successor>) => {
    const answer = successor(...args);
    return 'code' in answer ? answer.code : kindOf(answer);
  };
  const old = node('old', 4, { zone: 2, labels: { team: 'blue' } });

  it.each([
    ['the same size in the same zone', [], 'D4@2'],
    ['else a larger size there', [resting({ size: 'Standard_D4s_v5' })], 'D8@2'],
    ['else a smaller one there', [resting({ zone: 'eastus-2', minVCpus: 4 })], 'D2@2'],
    ['else the same size elsewhere', [resting({ zone: 'eastus-2' })], 'D4@1'],
    ['else a reason', [resting({})], 'Resting'],
  ])('is %s', (_, backoffs, expected) => {
    expect(kind([pool(), old], aMarket({ backoffs }))).toBe(expected);
  });

  it('keeps the custom labels and the architecture, and stays on-demand', () => {
    const arm = aSize({ name: 'Standard_D4ps_v5', arch: 'arm64', prices: { 'on-demand': 0.01 } });
    const nodePool = aNodePool({ requirements: [isIn('team', 'red', 'blue')] });
    expect(successor([nodePool, old], aMarket({ sizes: [arm, aSize({ vCpus: 8 })] }))).toMatchObject({
      customLabels: { team: 'blue' },
      offering: { capacityType: 'on-demand', size: { name: 'Standard_D8s_v5' } },
      pods: [],
    });
  });

  it('counts the node itself and what is already planned against the limits', () => {
    const objects = [group(1, { limits: { nodes: 2 } }), old];
    const first = successor(objects) as PlannedNode;
    expect([kindOf(first), kind(objects, aMarket(), [first])]).toEqual(['D4@2', 'Limit']);
  });

  it('avoids a zone whose other nodes are silent too', () => {
    expect(kind([pool(), silent('old', 1, 9), node('b', 4, { zone: 2 })])).toBe('D4@1');
    expect(kind([pool(), silent('old', 1, 9), silent('a', 1, 9), node('b', 4, { zone: 2 })])).toBe('D4@2');
  });
});
