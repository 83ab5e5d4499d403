import { afterEach, expect } from '@jest/globals';
import type { PoolRequest } from '../../emulator/azure/pool-spec.js';
import { createWorld, type World } from '../../emulator/world.js';
import { aNodePool } from '../support/objects.js';
import { startChecks } from './checks/index.js';
import { findLeftovers } from './checks/leftovers.js';
import { DISRUPTED, LEDGER_KEY, NODE_POOL, SECOND } from './facts.js';
import { Witness } from './witness.js';

const worlds: World[] = [];
afterEach(() => Promise.all(worlds.splice(0).map((world) => world.stop())));

export const budgeted = (...budgets: object[]) => ({ spec: { disruption: { budgets } } });

/** Nodes of NodePool `default`, three unless `agentPool` says more, under the checks. The app is stopped, and the test misbehaves in its place. */
export async function aRogue(nodePool: Parameters<typeof aNodePool>[0] = budgeted({ nodes: '100%' }), agentPool = {}) {
  const world = await createWorld();
  worlds.push(world);
  await world.host.stop();
  const { kubernetes, azure } = world.cluster();
  azure.addPool('theirs', { count: 1, nodeTaints: ['theirs=true:NoSchedule'] });
  const witness = new Witness(world);
  const violations: string[] = [];
  startChecks(witness, (message) => violations.push(message));
  kubernetes.apply(aNodePool(nodePool));
  azure.addPool('own', { count: 3, vmSize: 'Standard_D4s_v5', nodeLabels: { [NODE_POOL]: 'default' }, ...agentPool });
  await world.run(SECOND);

  const nodes = azure.machines('own').map(({ name }) => name) as [string, string, string];
  async function call(method: string, path: string, body?: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const { status } = await kubernetes.handle({
      method,
      url: new URL(path, 'https://demo.test/api/v1/'),
      headers: { authorization: 'Bearer rogue', 'content-type': type },
      body: body ? JSON.stringify(body) : '',
    });
    expect(status).toBeLessThan(300);
  }
  const patch = (node: string, body: object) => call('PATCH', `nodes/${node}`, body);
  async function putPool(name: string, request: PoolRequest) {
    azure.agentPools.put(name, request, {}, '2026-06-01');
    await world.run(SECOND);
  }
  return {
    world,
    witness,
    kubernetes,
    azure,
    nodes,
    violations,
    call,
    patch,
    leftovers: () => findLeftovers(witness),
    async taint(node: string, reason = 'Underutilized') {
      await world.store.overwrite(LEDGER_KEY, JSON.stringify({ moves: [{ id: 'm', reason, sources: [{ node }] }] }));
      const others = kubernetes.get('Node', node)?.spec.taints?.filter(({ key }) => key !== DISRUPTED) ?? [];
      await patch(node, { spec: { taints: [...others, { key: DISRUPTED, effect: 'NoSchedule' }] } });
    },
    deletePod: (name: string, gracePeriodSeconds?: number) =>
      call('DELETE', `namespaces/default/pods/${name}`, { gracePeriodSeconds }),
    putPool,
    setCount: (name: string, count: number) => putPool(name, { ...azure.agentPools.get(name).spec, count }),
    async start(...objects: object[]) {
      kubernetes.apply(...objects);
      await world.run(30 * SECOND);
    },
    async deleteAsOperator(node: string) {
      await patch(node, { metadata: { finalizers: ['joiner/termination'] } });
      kubernetes.delete('Node', node);
    },
  };
}

export const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));
export const ownedBy = (kind: string) => ({ owner: { kind, name: 'owner' } });
