import { createHttpHeaders, type PipelineResponse } from '@azure/core-rest-pipeline';
import { expect, it } from '@jest/globals';
import { AgentPools, refusalOf } from '../../../shared/azure/agent-pools.js';
import { readManagedCluster } from '../../../shared/azure/managed-cluster.js';
import { readPermissions } from '../../../shared/azure/permissions.js';
import { parsePoolProfile } from '../../../shared/azure/pool-replies.js';
import { capacityBackoff } from '../../../shared/provider/shortfall.js';
import { ARM, createRig, DEMO } from '../../emulator/azure/rig.js';

const SETTINGS = { resourceGroup: DEMO[0], resourceName: DEMO[1] };

const reply = (status: number, body: object) =>
  ({ status, headers: createHttpHeaders(), bodyAsText: JSON.stringify(body) }) as PipelineResponse;

it("lists a pool that has no count, and leaves out managed NAP's own", async () => {
  const rig = createRig({ nap: true, virtualMachinesPool: true });
  const listed = await new AgentPools(rig.aks, rig, SETTINGS).list();
  expect(listed.map(({ name, count }) => `${name} ${count}`)).toEqual(['system 2', 'vms 0']);
  expect((await readManagedCluster(rig.aks, SETTINGS)).pools).toEqual(listed);
});

it('counts the single VMs of a pool over its sizes', () => {
  const pool = parsePoolProfile({ name: 'vms', virtualMachineNodesStatus: [{ count: 2 }, { count: 3 }] });
  expect(pool.count).toBe(5);
});

it("expects on new nodes the label of the cluster's network policy", async () => {
  const rig = createRig({ calico: true });
  const label = { 'kubernetes.azure.com/network-policy': 'calico' };
  expect((await readManagedCluster(rig.aks, SETTINGS)).traits.labels).toMatchObject(label);
  expect(rig.nodes('system')[0].labels).toMatchObject(label);
});

it('deletes a machine under the capitals that Azure listed it with', async () => {
  const rig = createRig();
  rig.cluster.addPool('work', { count: 1 });
  const { machines } = rig.cluster.agentPools.get('work');
  const [machine] = machines.values();
  machines.clear();
  machines.set('aks-work-1-vmss00000A', { ...machine, name: 'aks-work-1-vmss00000A' });
  const pools = new AgentPools(rig.aks, rig, SETTINGS);
  const names = await pools.machines('work');
  expect(names).toEqual(['aks-work-1-vmss00000a']);
  expect(await pools.deleteMachines((await pools.get('work'))!, names)).toMatchObject({ kind: 'Accepted' });
});

it.each([
  ['OperationNotAllowed', 'Another agentpool operation (Scaling) is in progress', 'Conflict'],
  ['OperationNotAllowed', 'managed cluster is in Provisioning State(Updating) and Power State(Running)', 'Conflict'],
  ['OperationNotAllowed', 'managed cluster is in Provisioning State(Failed) and Power State(Running)', 'Refused'],
  ['AKSOperationPreemptedByDelete', '', 'Conflict'],
  ['OriginalEtagNotExpect', 'This operation has been preempted by Deleting operation.', 'Conflict'],
  ['OverconstrainedZonalAllocationRequest', 'Preemptible VMs (VM might be preempted by another VM)', 'Refused'],
])('takes %s "%s" for a %s write', (code, message, kind) => {
  expect(refusalOf(reply(400, { code, message }))?.kind).toBe(kind);
});

it('backs off only the size, and for a day, when the subscription may not use it', () => {
  const purchase = { spec: { size: 'Standard_B2s', capacityType: 'on-demand' }, quotaFamily: 'b', vCpus: 2 } as const;
  const message = "BadRequest: The VM size of Standard_B2s is not allowed in your subscription in location 'eastus'.";
  expect(capacityBackoff(purchase, message, 0)).toEqual({
    size: 'Standard_B2s',
    untilMs: 23 * 3_600_000,
    cause: message,
  });
});

it('follows no page of permissions to another host', async () => {
  const send = async () => reply(200, { value: [], nextLink: 'https://elsewhere.test/page' });
  await expect(readPermissions(send, ARM, '/cluster')).rejects.toThrow(`the next page is not on ${ARM}`);
});
