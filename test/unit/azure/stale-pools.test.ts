import { settleAdditions } from '../../../orchestrations/disable-nap/pool-watch.js';

it.each([
  { copy: 'lacks the pool', listed: [] },
  { copy: 'has it idle', listed: [{ name: 'work', state: 'Succeeded', count: 0 }] },
])("keeps waiting for a migration's nodes while an old list $copy", async ({ listed }) => {
  const pools = {
    list: async () => listed,
    get: async () => ({ name: 'work', state: 'Scaling', count: 2 }),
    machines: async () => [],
  };
  const addition = { pool: 'work', nodes: 2, acceptedAtMs: 0, request: { count: 2, existing: [] } };
  const state = { additions: [structuredClone(addition)] };

  await settleAdditions({ pools, ports: { clock: { nowMs: () => 0 } } }, { state, save: async (edit) => edit(state) });

  expect(state.additions).toEqual([addition]);
});
