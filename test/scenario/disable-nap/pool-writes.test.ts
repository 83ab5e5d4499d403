import { deleteIfEmpty, settleAdditions } from '../../../orchestrations/disable-nap/additions.js';
import { state } from '../../../orchestrations/disable-nap/state.js';
import { LiveParser } from '../../../shared/model/parse/live.js';
import { migrationTags } from '../../../shared/provider/agent-pools/migration-tags.js';
import { emptyLedger } from '../../../shared/state/ledger.js';
import { aNode } from '../../support/objects.js';

/** One agent pool, which the test changes behind the workflow's back. */
function aPool(fields = {}, addition = {}) {
  const pool = { name: 'mine', etag: 'a', state: 'Succeeded', count: 1, tags: {}, labels: {}, ...fields };
  const azure = { pool, machines: ['vm0'], nodes: [], writes: [], answer: (_tags?) => ({ kind: 'Accepted' }) };
  const write = async (what, tags?) => {
    azure.writes.push(what);
    return azure.answer(tags);
  };
  const context = {
    ports: { clock: { nowMs: () => 0 } },
    nowMs: () => 0,
    ledger: { read: async () => emptyLedger(0) },
    log: { info() {}, warn() {} },
    kubernetes: { parser: new LiveParser(), pages: (kind) => [{ objects: kind === 'Node' ? azure.nodes : [] }] },
    pools: {
      isSeenChanging: async () => false,
      get: async () => ({ ...pool }),
      machines: async () => azure.machines,
      setCount: (_, count, tags) => write(count, tags),
      delete: () => write('delete'),
    },
  } as never;
  const stored = state.parse({ additions: [{ pool: 'mine', nodes: 1 }] });
  Object.assign(stored.additions[0], addition);
  const workflow = () => ({ id: 'run', state: structuredClone(stored), save: async (edit) => edit(stored) }) as never;
  return {
    azure,
    addition: stored.additions[0],
    async settle(steps: number) {
      for (let step = 0; step < steps; step++) await settleAdditions(context, workflow());
    },
    deleteIfEmpty: () => deleteIfEmpty(context, workflow(), { pool: 'mine', spec: {} }),
  };
}

it('does not take for its own the machines of a write that came first with the same count', async () => {
  const { azure, addition, settle } = aPool();
  azure.answer = () => {
    const isFirst = azure.writes.length === 1;
    Object.assign(azure.pool, { etag: `${azure.pool.etag}+`, count: azure.pool.count + 1 });
    azure.machines = [...azure.machines, isFirst ? 'vm1-theirs' : 'vm2-ours'];
    return { kind: isFirst ? 'Conflict' : 'Accepted' };
  };
  await settle(3);
  expect([azure.writes, addition.machines]).toEqual([[2, 3], ['vm2-ours']]);
});

it.each([
  ['succeeded', 'Succeeded', ['vm1']],
  ['failed', 'Failed', []],
])("once its write has %s, takes no machine of an operator's later one", async (_, state, machines) => {
  const request = { phase: 'Accepted', etag: 'before', count: 2, existing: ['vm0'], acceptedAtMs: 0 };
  const { azure, addition, settle } = aPool({ count: 3, state }, { request });
  azure.machines = ['vm0', 'vm1', 'vm2'];
  await settle(1);
  expect(addition.machines).toEqual(machines);
});

it("keeps waiting for its nodes while the pool is busy, though the cluster's copy of it is idle", async () => {
  const request = { phase: 'Accepted', etag: 'before', count: 2, existing: ['vm0'], acceptedAtMs: 0 };
  const { addition, settle } = aPool({ count: 2, state: 'Scaling' }, { request });
  await settle(2);
  expect(addition).toEqual({ pool: 'mine', nodes: 1, request, settled: false });
});

const FIFTY_TAGS = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`tag${index}`, '']));

it.each([
  { writer: 'the workflow', tags: {}, machines: ['vm1'] },
  { writer: 'an operator', tags: {}, machines: undefined },
  { writer: 'an operator', tags: { 'migration-write': 'an earlier ETag' }, machines: undefined },
  { writer: 'the workflow', tags: FIFTY_TAGS, machines: undefined },
])('after a lost reply takes $machines for its own, where $writer set the count (%#)', async (row) => {
  const { azure, addition, settle } = aPool({ tags: row.tags });
  azure.answer = (signature) => {
    const tags = { ...row.tags, ...(row.writer === 'the workflow' && signature) };
    Object.assign(azure.pool, { etag: 'b', count: 2, tags });
    azure.machines = ['vm0', 'vm1'];
    throw new Error('socket hang up');
  };
  await expect(settle(1)).rejects.toThrow('socket hang up');
  await settle(2);
  expect([azure.writes, addition.machines]).toEqual([[2], row.machines]);
});

it('does not take for its own the machines of a pool that somebody made anew under the same name', async () => {
  const request = { phase: 'Accepted', count: 1, existing: [], acceptedAtMs: 0 };
  const { addition, settle } = aPool({}, { spec: {}, request });
  await settle(2);
  expect(addition).toMatchObject({ settled: true, machines: [] });
});

it.each([
  ['has no machine and no Node', {}, 0, [0]],
  ['lists no machine, but has a Node', {}, 1, []],
  ['somebody has given to the cluster autoscaler', { count: 0, autoscaled: true }, 0, []],
  ['somebody has stopped', { stopped: true }, 0, []],
])('empties a pool of its own only if it is surely unused: one that %s', async (_, fields, nodes, writes) => {
  const { azure, deleteIfEmpty } = aPool({ tags: migrationTags('run'), ...fields });
  azure.machines = [];
  const node = aNode({ name: 'vm0', labels: { 'kubernetes.azure.com/agentpool': 'mine' } });
  azure.nodes = Array(nodes).fill(node);
  await deleteIfEmpty();
  expect(azure.writes).toEqual(writes);
});
