import { newPoolModel } from '../../../shared/azure/pool-model.js';
import { poolSpecOf } from '../../../shared/provider/agent-pools/spec.js';
import { aDeployment, aNodeClass, aNodePool, aPod } from '../../support/objects.js';
import { aDiskIn, mounting, planFor, spread, ZONE } from '../../support/scheduling.js';

const subnet = (name: string) =>
  `/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/main/subnets/${name}`;

/** What Azure is asked to create for each planned node. */
function poolsFor(objects: object[], sibling?) {
  return planFor(objects).launch.map(({ offering, customLabels }) =>
    newPoolModel({ spec: poolSpecOf(offering, customLabels), count: 1, tags: {}, sibling }),
  );
}

describe('the agent pool of a planned node', () => {
  it("is aimed at the one zone of its pod's disk", () => {
    const pools = poolsFor([...aDiskIn('eastus-3'), aPod({ spec: mounting('data') })]);
    expect(pools.map(({ availabilityZones }) => availabilityZones)).toEqual([['3']]);
  });

  it('spans no two zones when its pods spread', () => {
    const pools = poolsFor([aDeployment({ replicas: 3, spec: spread(ZONE, 'web') })]);
    expect(pools.map(({ availabilityZones }) => availabilityZones).sort()).toEqual([['1'], ['2'], ['3']]);
  });

  it("carries the NodePool's labels and taints for every later node, and is not for the cluster autoscaler", () => {
    const taints = [{ key: 'team', value: 'red', effect: 'NoSchedule' }];
    expect(poolsFor([aNodePool({ labels: { team: 'red' }, taints }), aPod({ tolerations: taints })])).toMatchObject([
      {
        mode: 'User',
        enableAutoScaling: false,
        nodeLabels: { team: 'red', 'karpenter.sh/nodepool': 'default', 'karpenter.sh/capacity-type': 'on-demand' },
        nodeTaints: ['team=red:NoSchedule'],
      },
    ]);
  });

  it.each([
    ["its class's subnet", { vnetSubnetID: subnet('own') }, subnet('own')],
    ["the cluster's subnet when its class names none", {}, subnet('nodes')],
  ])('is in %s', (_, spec, vnetSubnetID) => {
    expect(poolsFor([aNodeClass({ spec }), aPod()], { subnetId: subnet('nodes') })).toMatchObject([{ vnetSubnetID }]);
  });
});
