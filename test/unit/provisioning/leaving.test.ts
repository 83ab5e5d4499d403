import { decideConsolidation } from '../../../shared/disruption/consolidation/decide.js';
import { planForced } from '../../../shared/disruption/forced/plan.js';
import { group, inZones, snapshotOf, withMinimum } from '../../support/node-groups.js';
import { clusterOf } from '../../support/objects.js';

describe('deleted members', () => {
  function successors(objects: object[], names: string[]) {
    const snapshot = snapshotOf(objects);
    const disruptions = snapshot.cluster.nodes
      .filter(({ name }) => names.includes(name))
      .map((node) => ({ node, reason: 'Deleted' as const }));
    return planForced(disruptions, snapshot).moves.map(({ launch }) => launch.length);
  }

  it.each([
    [4, [1, 1]],
    [3, [1, 0]],
    [2, [0, 0]],
  ])('get only the successors that replicas: %i needs', (replicas, expected) => {
    expect(successors([group(replicas), ...inZones([2, 2])], ['a0', 'b0'])).toEqual(expected);
  });
});

it.each([
  ['a node group', group(2, { annotations: { 'joiner/allocation-strategy': 'cheapest' } })],
  ['a NodePool with a minimum', withMinimum(2, { annotations: { 'joiner/spot-max-price': '$1' } })],
])('%s keeps its empty nodes while a setting is mistyped', (_, nodePool) => {
  const snapshot = snapshotOf(inZones([1, 1]));
  const { nodePools, problems } = clusterOf(nodePool);
  const { moves, stays } = decideConsolidation({ ...snapshot, cluster: { ...snapshot.cluster, nodePools, problems } });
  expect(moves).toEqual([]);
  expect(stays.get('a0').message).toMatch(/is invalid, so its nodes stay/);
});
